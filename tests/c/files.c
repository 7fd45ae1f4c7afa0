#include "gate.h"
#include "streams.h"

/* A slow disk: the library's reads and writes of this descriptor go through the gate. */
static atomic_int slow_fd = -1;

#ifdef ON_BSD
ssize_t read(int fd, void *buffer, size_t capacity) {
    if (fd == slow_fd)
        pass_gate();
    return SYSTEMS(read)(fd, buffer, capacity);
}

ssize_t write(int fd, const void *data, size_t length) {
    if (fd == slow_fd)
        pass_gate();
    return SYSTEMS(write)(fd, data, length);
}
#elif !defined(_WIN32) /* where a program cannot replace the system's calls */
#include <sys/syscall.h>

static ssize_t gated(long call, int fd, uintptr_t bytes, size_t length) {
    if (fd == slow_fd)
        pass_gate();
    return syscall(call, fd, bytes, length);
}

ssize_t read(int fd, void *buffer, size_t capacity) {
    return gated(SYS_read, fd, (uintptr_t)buffer, capacity);
}

ssize_t write(int fd, const void *data, size_t length) {
    return gated(SYS_write, fd, (uintptr_t)data, length);
}
#endif

static cw_stream *file_with(const char *text) {
    cw_stream *file;
    OK(cw_file_open(&file, scratch(), O_RDWR | O_CREAT | O_TRUNC, 0600));
    send_text(file, text);
    OK(cw_file_seek(file, 0, SEEK_SET, NULL));
    return file;
}

static uint64_t position(cw_stream *file) {
    uint64_t at;
    OK(cw_file_seek(file, 0, SEEK_CUR, &at));
    return at;
}

static uint64_t size(cw_stream *file) {
    uint64_t bytes;
    OK(cw_file_size(file, &bytes));
    return bytes;
}

/* Starts the waiter in a new group, and returns once its worker is held in the system call. */
static cw_group *stall(waiter *w) {
    cw_group *group = open_group(0, 0);
    slow_fd = cw_stream_fd(w->pointer);
    shut_gate();
    start_waiter(group, w);
    await_worker_at_gate();
    return group;
}

static void cancel_and_join(cw_group *group) {
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
}

enum { BIG = 3 << 20 };
static char *big;
static size_t written;

static int write_big(waiter *w) {
    return cw_write(w->pointer, big, BIG, &written);
}

TASK_TEST(the_position_is_the_users_however_far_lines_were_read_ahead) {
    cw_stream *file = file_with("one\r\ntwo\nthree");
    NEXT_LINE(file, "one");
    EQUAL(position(file), 5);
    NEXT_LINE(file, "two");
    send_text(file, "TH");
    NEXT_LINE(file, "ree");
    AT_END(file);
    OK(cw_file_seek(file, -5, SEEK_END, NULL));
    NEXT_LINE(file, "THree");
    EQUAL(size(file), 14);
    OK(cw_file_sync(file));
    OK(cw_stream_close(file));
}

TASK_TEST(a_reader_at_the_end_gets_what_is_appended_later) {
    cw_stream *file = file_with("old\n"), *log;
    OK(cw_file_open(&log, scratch(), O_WRONLY | O_APPEND, 0));
    NEXT_LINE(file, "old");
    AT_END(file);
    send_text(log, "new\n");
    NEXT_LINE(file, "new");
    close_both(file, log);
}

TASK_TEST(an_adopted_file_goes_on_from_its_position) {
    cw_stream *file = file_with("skipped\nread\n"), *adopted;
    OK(cw_file_seek(file, 8, SEEK_SET, NULL));
    OK(cw_stream_adopt(&adopted, dup(cw_stream_fd(file))));
    NEXT_LINE(adopted, "read");
    close_both(file, adopted);
}

WAIT_TEST(a_cancelled_read_ends_at_once_and_its_bytes_go_to_the_next) {
    cw_stream *file = file_with("one\ntwo\n");
    waiter w = {.wait = wait_for_line, .pointer = file};
    cancel_and_join(stall(&w));
    EQUAL(w.status, CW_ECANCELED);
    open_gate();
    OK(run_waiter((waiter){.wait = wait_for_line, .pointer = file}));
    OK(strcmp(last_line, "one"));
    NEXT_LINE(file, "two");
    AT_END(file);
    OK(cw_stream_close(file));
}

TASK_TEST(a_cancelled_read_does_not_move_a_later_write) {
    cw_stream *file = file_with("abcdef");
    cancel_and_join(stall(&(waiter){.wait = wait_for_line, .pointer = file}));
    open_gate();
    send_text(file, "AB");
    OK(cw_file_seek(file, 0, SEEK_SET, NULL));
    NEXT_LINE(file, "ABcdef");
    OK(cw_stream_close(file));
}

WAIT_TEST(a_cancelled_write_finishes_its_piece_and_counts_it) {
    big = patterned(BIG);
    waiter w = {.wait = write_big, .pointer = file_with("")};
    cw_group *group = stall(&w);
    OK(cw_group_cancel(group));
    await_worker_at_gate();
    EQUAL(cw_pause(), CW_ECANCELED);
    CHECK(!w.done);
    open_gate();
    OK(cw_group_join(group));
    EQUAL(w.status, CW_ECANCELED);
    CHECK(written > 0 && written < BIG);
    OK(cw_file_seek(w.pointer, 0, SEEK_SET, NULL));
    EQUAL(read_matching(w.pointer, big, BIG), written);
    OK(cw_stream_close(w.pointer));
}

static cw_stream *opened;

static int empty_it(waiter *w) {
    (void)w;
    return cw_file_open(&opened, scratch(), O_WRONLY | O_TRUNC, 0);
}

static int seek_to_end(waiter *w) {
    return cw_file_seek(w->pointer, 0, SEEK_END, NULL);
}

WAIT_TEST(a_change_to_a_file_that_no_worker_has_begun_is_withdrawn) {
    OK(cw_offload_limit_set(1));
    big = patterned(BIG);
    cw_stream *file = file_with("one\ntwo\n"), *other;
    OK(cw_file_open(&other, scratch(), O_RDONLY, 0));
    NEXT_LINE(file, "one");
    waiter hog = {.wait = wait_for_line, .pointer = other};
    cw_group *group = stall(&hog);
    cancel_parked(&(waiter){.wait = write_big, .pointer = file});
    cancel_parked(&(waiter){.wait = seek_to_end, .pointer = file});
    cancel_parked(&(waiter){.wait = empty_it});
    open_gate();
    OK(cw_group_join(group));
    EQUAL(written, 0);
    NEXT_LINE(file, "two");

    OK(run_waiter((waiter){.wait = empty_it}));
    OK(run_waiter((waiter){.wait = seek_to_end, .pointer = file}));
    EQUAL(position(file), 0);
    close_both(file, other);
    OK(cw_stream_close(opened));
}

WAIT_TEST(closing_under_a_worker_keeps_the_descriptor_until_it_is_done) {
    int descriptors = open_descriptors();
    big = patterned(BIG);
    cw_stream *file = file_with("");
    waiter writer = {.wait = write_big, .pointer = file};
    waiter queued = {.wait = wait_for_line, .pointer = file};
    cw_group *group = stall(&writer);
    start_waiter(group, &queued);
    OK(cw_stream_close(file));
    OK(cw_pause());
    EQUAL(queued.status, CW_ECLOSED);
    CHECK(fcntl(slow_fd, F_GETFD) >= 0);
    open_gate();
    OK(cw_group_join(group));
    EQUAL(writer.status, CW_ECLOSED);
    EQUAL(fcntl(slow_fd, F_GETFD), -1);

    OK(cw_file_open(&file, scratch(), O_RDONLY, 0));
    CHECK(written > 0 && size(file) == written);
    OK(cw_stream_close(file));
    EQUAL(open_descriptors(), descriptors + 1); /* The workers wake the loop through one. */
}

TASK_TEST(failures_name_their_cause) {
    cw_stream *file;
    EQUAL(cw_file_open(&file, scratch(), O_RDONLY, 0), -ENOENT);
    EQUAL(cw_file_open(&file, ".", O_RDONLY, 0), -EISDIR);
    EQUAL(cw_file_open(&file, NULL, O_RDONLY, 0), CW_EINVAL);
    OK(cw_stream_close(file_with("one\ntwo\n")));
    EQUAL(cw_file_open(&file, scratch(), O_WRONLY | O_CREAT | O_EXCL, 0600), -EEXIST);

    OK(cw_file_open(&file, scratch(), O_RDONLY, 0));
    EQUAL(fcntl(cw_stream_fd(file), F_GETFD), FD_CLOEXEC);
    NEXT_LINE(file, "one");
    EQUAL(cw_write(file, "a", 1, NULL), -EBADF);
    EQUAL(cw_file_seek(file, -1, SEEK_SET, NULL), CW_EINVAL);
    EQUAL(cw_file_seek(file, 0, 99, NULL), CW_EINVAL);
    EQUAL(cw_file_seek(file, -99, SEEK_CUR, NULL), -EINVAL);
    NEXT_LINE(file, "two");
    OK(cw_stream_shutdown(file, CW_READ));
    EQUAL(cw_read(file, (char[8]){0}, 8, NULL), CW_ECLOSED);
    OK(cw_stream_close(file));
}
