/* The calls on paths, and reading and writing at an offset. */
#include "gate.h"
#include "streams.h"
#include <sys/stat.h>

#ifndef O_DIRECT
#define O_DIRECT 0
#endif

static cw_path_info info;
static cw_directory_entry *entries;
static size_t count;

/* Makes a new folder the working directory. The test must leave it empty. */
static void enter_scratch(void) {
    scratch();
    OK(chdir(scratch_folder));
}

static int stat_it(waiter *w) {
    return cw_path_stat(w->pointer, &info);
}

static int list_it(waiter *w) {
    return cw_directory_list(w->pointer, &entries, &count);
}

static int create_it(waiter *w) {
    return cw_directory_create(w->pointer, 0700);
}

static int remove_it(waiter *w) {
    return cw_path_remove(w->pointer);
}

static int rename_it(waiter *w) {
    return cw_path_rename(w->pointer, "moved");
}

#define RUN(call, argument) run_waiter((waiter){.wait = call, .pointer = argument})

#ifndef _WIN32 /* which has no FIFOs, and makes links only with a privilege */
static uint32_t listed_kind(const char *name) {
    const cw_directory_entry *entry = entries;
    while (entry->name && strcmp(entry->name, name) != 0)
        entry++;
    return entry->kind;
}

WAIT_TEST(a_directory_is_made_listed_renamed_and_removed) {
    cw_stream *file;
    enter_scratch();
    OK(RUN(create_it, "box"));
    EQUAL(RUN(create_it, "box"), -EEXIST);
    OK(RUN(list_it, "box"));
    CHECK(count == 0 && entries[0].name == NULL);
    free(entries);

    OK(cw_file_open(&file, "box/caf\xe9 \n", O_WRONLY | O_CREAT, 0600));
    send_text(file, "12345");
    OK(cw_stream_close(file));
    OK(utimensat(AT_FDCWD, "box/caf\xe9 \n", (struct timespec[]){{0, 0}, {-2, 0}}, 0));
    OK(symlink("caf\xe9 \n", "box/link"));
    OK(mkfifo("box/fifo", 0600));
    OK(RUN(create_it, "box/inner"));
    OK(RUN(list_it, "box"));
    EQUAL(count, 4);
    EQUAL(listed_kind("caf\xe9 \n"), CW_PATH_FILE);
    EQUAL(listed_kind("link"), CW_PATH_LINK);
    EQUAL(listed_kind("fifo"), CW_PATH_OTHER);
    EQUAL(listed_kind("inner"), CW_PATH_DIRECTORY);

    OK(RUN(stat_it, "box/link"));
    CHECK(info.kind == CW_PATH_FILE && info.size == 5 && info.permissions == 0600);
    EQUAL(info.modified, -2000 * MILLISECOND);
    OK(cw_path_lstat("box/link", &info));
    EQUAL(info.kind, CW_PATH_LINK);
    EQUAL(cw_directory_list("box/fifo", &(cw_directory_entry *){NULL}, NULL), -ENOTDIR);

    EQUAL(RUN(remove_it, "box"), -ENOTEMPTY);
    OK(RUN(rename_it, "box"));
    EQUAL(RUN(stat_it, "box"), -ENOENT);
    OK(chdir("moved"));
    for (size_t i = 0; i < 4; i++)
        OK(cw_path_remove(entries[i].name));
    free(entries);
    OK(chdir(".."));
    OK(RUN(remove_it, "moved"));
}
#endif

static int hold_worker(void *arg) {
    pass_gate();
    return arg != NULL;
}

static int occupy_worker(void *arg) {
    return cw_offload(hold_worker, arg, NULL);
}

static char got[8];

static int write_at(waiter *w) {
    return cw_file_write_at(w->pointer, "XY", 2, 5, &count);
}

static int read_at(waiter *w) {
    return cw_file_read_at(w->pointer, got, sizeof got, 4, &count);
}

WAIT_TEST(a_change_that_no_worker_has_begun_is_withdrawn) {
    cw_stream *file;
    enter_scratch();
    OK(cw_offload_limit_set(1));
    OK(cw_file_open(&file, "file", O_WRONLY | O_CREAT, 0600));
    cw_group *group = open_group(0, 0);
    shut_gate();
    OK(cw_spawn(group, occupy_worker, NULL, NULL));
    await_worker_at_gate();
    cancel_parked(&(waiter){.wait = create_it, .pointer = "box"});
    cancel_parked(&(waiter){.wait = rename_it, .pointer = "file"});
    cancel_parked(&(waiter){.wait = remove_it, .pointer = "file"});
    cancel_parked(&(waiter){.wait = write_at, .pointer = file});
    cancel_parked(&(waiter){.wait = list_it, .pointer = "."});
    open_gate();
    OK(cw_group_join(group));
    EQUAL(RUN(stat_it, "box"), -ENOENT);
    OK(RUN(stat_it, "file"));
    EQUAL(info.size, 0);
    OK(cw_stream_close(file));
}

WAIT_TEST(offsets_leave_the_position_alone_and_later_reads_see_the_write) {
    for (int is_lent = 0; is_lent < 2; is_lent++) {
        cw_stream *file;
        OK(cw_file_open(&file, scratch(), O_RDWR | O_CREAT | O_TRUNC, 0600));
        CHECK(!is_lent || cw_stream_fd(file) >= 0);
        OK(cw_file_write_at(file, "one\nabcd\n", 9, 0, NULL));
        NEXT_LINE(file, "one"); /* It has read the rest ahead. */
        OK(RUN(write_at, file));
        EQUAL(count, 2);
        OK(RUN(read_at, file));
        CHECK(count == 5 && memcmp(got, "aXYd\n", 5) == 0);
        NEXT_LINE(file, "aXYd");
        OK(cw_file_read_at(file, got, sizeof got, 1000, &count));
        EQUAL(count, 0);
        OK(cw_file_write_at(file, NULL, 0, 0, NULL));
        OK(cw_stream_close(file));
    }
}

TASK_TEST(large_ranges_come_whole_and_other_streams_have_no_offsets) {
    enum { BIG = 3 << 19 };
    char *big = patterned(BIG), *copy = malloc(BIG + 1);
    cw_stream *file, *other;
    OK(cw_file_open(&file, scratch(), O_RDWR | O_CREAT, 0600));
    OK(cw_file_write_at(file, big, BIG, 7, &count));
    EQUAL(count, BIG);
    OK(cw_file_read_at(file, copy, BIG + 1, 7, &count));
    CHECK(count == BIG && memcmp(big, copy, BIG) == 0);
    OK(cw_stream_close(file));

    /* Some file systems have no direct I/O. */
    int status = cw_file_open(&file, scratch(), O_RDONLY | O_DIRECT, 0);
    OK(status == -EINVAL ? cw_file_open(&file, scratch(), O_RDONLY, 0) : status);
    OK(cw_file_read_at(file, copy, BIG, 1007, &count));
    CHECK(count == BIG - 1000 && memcmp(big + 1000, copy, count) == 0);
    EQUAL(cw_file_write_at(file, "x", 1, 0, NULL), -EBADF);
    OK(cw_stream_close(file));

    OK(cw_stream_pair(&file, &other));
    EQUAL(RUN(read_at, file), -ESPIPE);
    EQUAL(RUN(write_at, file), -ESPIPE);
    close_both(file, other);
    free(big), free(copy);
}
