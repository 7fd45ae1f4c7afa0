/* Waiting for handles that are not sockets, and for many sockets at once. */
#include "../../c/streams.h"
#include <sys/socket.h>

static int wait_on_number(waiter *w) {
    return cw_fd_wait(w->number, CW_READ, NULL);
}

WAIT_TEST(an_event_object_is_readable_while_it_is_signalled) {
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    waiter w = {.wait = wait_on_number, .number = (int)(intptr_t)event};
    TIMES_OUT(cw_fd_wait(w.number, CW_READ, NULL));
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    CHECK(!w.done && SetEvent(event));
    OK(cw_group_join(group));
    OK(w.status);
    OK(cw_fd_wait(w.number, CW_READ, NULL));
    CHECK(ResetEvent(event));
    TIMES_OUT(cw_fd_wait(w.number, CW_READ, NULL));
    EQUAL(cw_fd_wait(w.number, CW_WRITE, NULL), -EOPNOTSUPP);
    CHECK(CloseHandle(event));
    EQUAL(cw_fd_wait(w.number, CW_READ, NULL), -EBADF);
}

TASK_TEST(a_pipe_can_be_waited_for_only_as_a_streams) {
    HANDLE ends[2];
    cw_stream *reader, *writer;
    CHECK(CreatePipe(&ends[0], &ends[1], NULL, 0));
    EQUAL(cw_fd_wait((int)(intptr_t)ends[0], CW_READ, NULL), -EOPNOTSUPP);
    CHECK(CloseHandle(ends[0]) && CloseHandle(ends[1]));
    OK(cw_pipe_open(&reader, &writer));
    TIMES_OUT(cw_fd_wait(cw_stream_fd(reader), CW_READ, NULL));
    send_text(writer, "x\n");
    OK(cw_fd_wait(cw_stream_fd(reader), CW_READ, NULL));
    NEXT_LINE(reader, "x");
    close_both(reader, writer);
}

/* More than WaitForMultipleObjects or an fd_set takes. */
TASK_TEST(hundreds_of_sockets_and_events_are_waited_for_at_once) {
    enum { COUNT = 200 };
    static waiter all[COUNT];
    static int ends[COUNT][2];
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < COUNT; i++) {
        if (i % 2)
            OK(pipe(ends[i]));
        else
            ends[i][0] = (int)(intptr_t)CreateEventW(NULL, TRUE, FALSE, NULL);
        all[i] = (waiter){.wait = wait_on_number, .number = ends[i][0]};
        OK(cw_spawn_pt(group, waiter_step, &all[i]));
    }
    OK(cw_pause());
    for (int i = 0; i < COUNT; i++)
        CHECK(i % 2 ? write(ends[i][1], "x", 1) == 1 : SetEvent((HANDLE)(intptr_t)ends[i][0]));
    OK(cw_group_join(group));
    for (int i = 0; i < COUNT; i++)
        CHECK(all[i].done && all[i].status == 0);
}

/* A loaded machine delays some sleeps, but a timer that counted ticks would delay them all. */
TASK_TEST(a_sleep_can_be_shorter_than_the_systems_tick) {
    int64_t shortest = HOUR;
    for (int i = 0; i < 1000 && shortest > 5 * MILLISECOND; i++) {
        OK(cw_sleep(1)); /* It would end at a tick, and leave the next one a whole tick. */
        int64_t start = cw_now();
        OK(cw_sleep(MILLISECOND));
        shortest = cw_now() - start;
        CHECK(shortest >= MILLISECOND);
    }
    CHECK(shortest <= 5 * MILLISECOND);
}

static int count_handles(void) {
    int count = 0;
    for (intptr_t handle = 4; handle < 8192; handle += 4)
        count += GetHandleInformation((HANDLE)handle, &(DWORD){0}) != 0;
    return count;
}

static int read_in_vain(void *stream) {
    return cw_read(stream, (char[1]){0}, 1, NULL) != CW_ECANCELED;
}

static void use_a_loop(cw_stream *stream, int is_waited_for) {
    cw_loop *loop;
    OK(cw_loop_create(&loop));
    CHECK(!is_waited_for || cw_loop_fd(loop) > 0);
    OK(cw_spawn(NULL, read_in_vain, stream, NULL));
    EQUAL(cw_loop_step(loop), 1);
    EQUAL(cw_loop_step(loop), 1);
    OK(cw_loop_destroy(loop));
}

TEST(a_loop_that_ends_with_a_socket_still_watched_leaves_no_handle) {
    enum { LOOPS = 100 };
    cw_stream *first, *second;
    OK(cw_stream_pair(&first, &second));
    int before = count_handles();
    for (int i = 0; i < LOOPS; i++)
        use_a_loop(first, i % 2);
    CHECK(count_handles() < before + LOOPS / 4); /* The system's thread pool keeps a few. */
    close_both(first, second);
}
