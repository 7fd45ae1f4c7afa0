/* No task or descriptor waits long behind others that are busy. */
#include "streams.h"
#ifndef __APPLE__
#include <sys/eventfd.h>
#endif
#include <sys/resource.h>

enum { BLOCK = 64 * 1024, MEBIBYTE = 1024 * 1024 };

static size_t moved, moved_when_other_ran;

static int note_progress(void *arg) {
    moved_when_other_ran = moved;
    return !!arg;
}

TASK_TEST(a_task_whose_reads_or_writes_never_wait_gives_way_after_a_mebibyte) {
    static char block[BLOCK];
    cw_stream *zero;
    OK(cw_file_open(&zero, "/dev/zero", O_RDWR, 0));
    for (int writes = 0; writes < 2; writes++) {
        OK(cw_pause());
        OK(cw_spawn(NULL, note_progress, NULL, NULL));
        for (moved = moved_when_other_ran = 0; moved < 4 * MEBIBYTE; moved += BLOCK)
            OK(writes ? cw_write(zero, block, BLOCK, NULL) : cw_read(zero, block, BLOCK, NULL));
        CHECK(moved_when_other_ran > 0 && moved_when_other_ran <= MEBIBYTE);
    }
    OK(cw_stream_close(zero));
}

#ifndef __APPLE__
static int woken;

static int wait_on_number(waiter *w) {
    return cw_fd_wait(w->number, CW_READ, NULL);
}

static void count_woken(waiter *w) {
    woken += w->done;
}

TASK_TEST(all_the_descriptors_that_are_ready_are_served_in_one_round) {
    enum { COUNT = 2500 };
    static waiter all[COUNT];
    struct rlimit limit;
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = limit.rlim_max;
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < COUNT; i++) {
        all[i] = (waiter){wait_on_number, count_woken, .number = eventfd(0, 0)};
        OK(cw_spawn_pt(group, waiter_step, &all[i]));
    }
    OK(cw_pause());
    for (int i = 0; i < COUNT; i++)
        OK(eventfd_write(all[i].number, 1));
    while (woken == 0)
        OK(cw_pause());
    EQUAL(woken, COUNT);
    OK(cw_group_join(group));
}
#endif
