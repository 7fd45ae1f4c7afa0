/* cw_stream_copy and cw_stream_copy_some, between every two kinds of stream. */
#include "streams.h"
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum { BIG = 3 << 19 };
static char *big;

/* Counts what the library splices, and can refuse as a system without the call would. */
static atomic_size_t spliced;
static atomic_int splices_allowed = 1 << 30;

#ifdef __linux__
#include <sys/syscall.h>

enum { CAN_SPLICE = 1 };

ssize_t splice(int from, loff_t *at, int to, loff_t *to_at, size_t most, unsigned flags) {
    if (splices_allowed-- <= 0)
        return errno = EINVAL, -1;
    ssize_t count = syscall(SYS_splice, from, at, to, to_at, most, flags);
    spliced += count > 0 ? (size_t)count : 0;
    return count;
}
#else
enum { CAN_SPLICE = 0 };
#endif

enum kind { TCP, UNIX, PIPE, MEMORY, REGULAR, KINDS };
typedef struct {
    cw_stream *reader, *writer;
} ends;

static ends open_ends(enum kind kind) {
    ends it;
    if (kind == TCP) {
        connect_pair(&it.reader, &it.writer);
        OK(cw_socket_option_set(cw_stream_fd(it.writer), CW_SOCKET_SEND_BUFFER, 65536));
        OK(cw_socket_option_set(cw_stream_fd(it.reader), CW_SOCKET_RECV_BUFFER, 131072));
    } else if (kind == UNIX) {
        OK(cw_stream_pair(&it.reader, &it.writer));
    } else if (kind == PIPE) {
        OK(cw_pipe_open(&it.reader, &it.writer));
    } else if (kind == MEMORY) {
        OK(cw_stream_pair_in_memory(&it.reader, &it.writer, 0));
    } else {
        static int files; /* On Windows a name may stay taken for as long as its file is open. */
        char path[128];
        snprintf(path, sizeof path, "%s%d", scratch(), files++);
        OK(cw_file_open(&it.writer, path, O_WRONLY | O_CREAT | O_EXCL, 0600));
        OK(cw_file_open(&it.reader, path, O_RDONLY, 0));
        OK(unlink(path));
    }
    return it;
}

static int feed(void *writer) {
    OK(cw_write(writer, big, BIG, NULL));
    return cw_stream_close(writer);
}

/* A stream that gives `big` and ends. */
static cw_stream *source(enum kind kind) {
    ends it = open_ends(kind);
    big = big ? big : patterned(BIG);
    OK(kind == REGULAR ? feed(it.writer) : cw_spawn(NULL, feed, it.writer, NULL));
    return it.reader;
}

static size_t received;

static int drain(void *reader) {
    received = read_matching(reader, big, BIG);
    return cw_stream_close(reader);
}

static cw_stream *from;
static uint64_t limit = UINT64_MAX, copied;

static int copy(waiter *w) {
    return cw_stream_copy(from, w->pointer, limit, &copied);
}

static int copy_some(waiter *w) {
    return cw_stream_copy_some(from, w->pointer, limit, &copied);
}

static void rest_is_readable(void) {
    EQUAL(read_matching(from, big + copied, BIG - copied), BIG - copied);
    OK(cw_stream_close(from));
}

/* Copies up to `limit`, and checks every byte that arrives and every byte that is left. */
static void copy_between(enum kind from_kind, enum kind to_kind) {
    from = source(from_kind);
    ends to = open_ends(to_kind);
    cw_group *group = open_group(0, 0);
    if (to_kind != REGULAR)
        OK(cw_spawn(group, drain, to.reader, NULL));
    OK(run_waiter((waiter){.wait = copy, .pointer = to.writer}));
    EQUAL(copied, limit < BIG ? limit : BIG);
    OK(cw_stream_close(to.writer));
    OK(to_kind == REGULAR ? drain(to.reader) : 0);
    OK(cw_group_join(group));
    EQUAL(received, copied);
    rest_is_readable();
}

WAIT_TEST(any_stream_is_copied_to_any_other_and_spliced_where_the_kernel_can) {
    for (enum kind a = 0; a < KINDS; a++)
        for (enum kind b = 0; b < KINDS; b++) {
            spliced = 0;
            copy_between(a, b);
            EQUAL(spliced > 0, CAN_SPLICE && a != MEMORY && b != MEMORY && b != REGULAR);
        }
}

WAIT_TEST(a_limit_is_exact_and_leaves_the_rest) {
    for (enum kind kind = 0; kind < KINDS; kind++) {
        limit = 1, copy_between(kind, UNIX);
        limit = BIG / 3 + 7, copy_between(kind, UNIX);
    }
    limit = 0, copy_between(UNIX, UNIX);
}

TASK_TEST(a_refused_splice_falls_back_to_a_buffer) {
    for (int allowed = 0; allowed < 4; allowed++) {
        splices_allowed = allowed;
        copy_between(UNIX, UNIX);
        splices_allowed = allowed;
        copy_between(REGULAR, UNIX);
    }
}

TASK_TEST(a_copy_with_no_descriptor_left_for_a_pipe_uses_a_buffer) {
    from = source(UNIX);
    ends to = open_ends(UNIX);
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, drain, to.reader, NULL));
    struct rlimit before, none;
    OK(getrlimit(RLIMIT_NOFILE, &before));
    int spare[64], count = 0;
    none = before, none.rlim_cur = 64;
    OK(setrlimit(RLIMIT_NOFILE, &none));
    while (count < 64 && (spare[count] = dup(0)) >= 0)
        count++;
    OK(cw_stream_copy(from, to.writer, UINT64_MAX, &copied));
    while (count--)
        OK(close(spare[count]));
    OK(setrlimit(RLIMIT_NOFILE, &before));
    close_both(from, to.writer);
    OK(cw_group_join(group));
    EQUAL(received, BIG);
}

TASK_TEST(what_was_read_ahead_goes_first) {
    ends a = open_ends(UNIX), b = open_ends(UNIX);
    send_text(a.writer, "head\nbody\n");
    NEXT_LINE(a.reader, "head");
    send_text(a.writer, "more\n");
    OK(cw_stream_close(a.writer));
    OK(cw_stream_copy(a.reader, b.writer, UINT64_MAX, &copied));
    EQUAL(copied, 10);
    send_text(b.writer, "still open\n");
    NEXT_LINE(b.reader, "body");
    NEXT_LINE(b.reader, "more");
    NEXT_LINE(b.reader, "still open");
    close_both(b.reader, b.writer);
    OK(cw_stream_close(a.reader));
}

/* Starts a copy to a stream that no one reads, and returns once its first byte has arrived. */
static cw_group *stall(waiter *w, ends to) {
    cw_group *group = open_group(0, 0);
    *w = (waiter){.wait = copy, .pointer = to.writer};
    start_waiter(group, w);
    OK(cw_peek(to.reader, (char[1]){0}, 1, 1, NULL));
    OK(cw_sleep(20 * MILLISECOND)); /* Time to fill the stream, which no check depends on. */
    return group;
}

WAIT_TEST(a_cancelled_copy_loses_no_byte) {
    for (enum kind a = 0; a < KINDS; a++)
        for (enum kind b = TCP; b < REGULAR; b++) {
            waiter w;
            from = source(a);
            ends to = open_ends(b);
            cw_group *group = stall(&w, to);
            OK(cw_group_cancel(group));
            OK(cw_group_join(group));
            EQUAL(w.status, CW_ECANCELED);
            OK(cw_stream_close(to.writer));
            OK(drain(to.reader));
            EQUAL(received, copied);
            rest_is_readable();
        }
}

WAIT_TEST(a_target_whose_reader_leaves_fails_without_sigpipe_and_loses_no_byte) {
#ifdef SIGPIPE
    signal(SIGPIPE, SIG_DFL);
#endif
    for (enum kind a = 0; a < KINDS; a++)
        for (enum kind b = TCP; b < REGULAR; b++) {
            waiter w;
            from = source(a);
            ends to = open_ends(b);
            cw_group *group = stall(&w, to);
            OK(cw_stream_close(to.reader));
            OK(cw_group_join(group));
            CHECK(w.status == -EPIPE || w.status == -ECONNRESET);
            OK(cw_stream_close(to.writer));
            rest_is_readable();
        }
}

WAIT_TEST(a_copy_to_a_file_that_is_cancelled_counts_what_was_written) {
    from = source(REGULAR);
    ends to = open_ends(REGULAR);
    waiter w = {.wait = copy, .pointer = to.writer};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    for (uint64_t size = 0; size == 0;)
        OK(cw_file_size(to.reader, &size));
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
    OK(drain(to.reader));
    EQUAL(received, copied);
    OK(cw_stream_close(to.writer));
    rest_is_readable();
}

WAIT_TEST(closing_either_stream_ends_a_copy_that_waits_for_the_other) {
    waiter w;
    ends idle = open_ends(UNIX), to = open_ends(UNIX);
    from = idle.reader;
    cw_group *group = open_group(0, 0);
    start_waiter(group, (w = (waiter){.wait = copy, .pointer = to.writer}, &w));
    OK(cw_stream_close(to.writer));
    OK(cw_group_join(group));
    EQUAL(w.status, CW_ECLOSED);
    close_both(idle.reader, idle.writer);
    OK(cw_stream_close(to.reader));

    from = source(REGULAR);
    group = stall(&w, to = open_ends(UNIX));
    OK(cw_stream_close(from));
    OK(cw_group_join(group));
    EQUAL(w.status, CW_ECLOSED);
    close_both(to.reader, to.writer);
}

WAIT_TEST(shutting_a_file_down_ends_a_copy_that_waits_for_the_other_stream) {
    waiter w;
    ends to = open_ends(UNIX);
    from = source(REGULAR);
    cw_group *group = stall(&w, to);
    OK(cw_stream_shutdown(from, CW_READ));
    OK(cw_group_join(group));
    EQUAL(w.status, CW_ECLOSED);
    OK(cw_stream_close(from));
    close_both(to.reader, to.writer);
}

WAIT_TEST(a_partial_copy_returns_with_each_progress_and_then_zero) {
    for (enum kind kind = 0; kind < KINDS; kind++) {
        from = source(kind);
        ends to = open_ends(UNIX);
        /* No one reads meanwhile, so a call that waited for more than some room would hang. */
        char *arrived = malloc(BIG);
        size_t total = 0;
        do {
            OK(run_waiter((waiter){.wait = copy_some, .pointer = to.writer}));
            OK(cw_read_exact(to.reader, arrived + total, copied, NULL));
            total += copied;
        } while (copied > 0);
        CHECK(total == BIG && memcmp(arrived, big, BIG) == 0);
        free(arrived);
        close_both(to.reader, to.writer);
        OK(cw_stream_close(from));
    }
}

static int relay(void *pair) {
    return cw_stream_copy(((ends *)pair)->reader, ((ends *)pair)->writer, UINT64_MAX, NULL);
}

TASK_TEST(idle_copies_share_one_pipe_and_leave_none_behind) {
    enum { COPIES = 8, BURST = 100000 };
    static char arrived[BURST];
    big = patterned(BURST);
    ends in[COPIES], out[COPIES], relayed[COPIES];
    OK(cw_sleep(1)); /* The loop makes its own descriptors when it first needs them. */
    int at_first = open_descriptors();
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < COPIES; i++) {
        in[i] = open_ends(UNIX), out[i] = open_ends(UNIX);
        relayed[i] = (ends){in[i].reader, out[i].writer};
        OK(cw_spawn(group, relay, &relayed[i], NULL));
        OK(cw_write(in[i].writer, big, BURST, NULL));
        OK(cw_read_exact(out[i].reader, arrived, BURST, NULL));
    }
    CHECK(spliced > 0);
    EQUAL(open_descriptors(), at_first + 4 * COPIES + 2);
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
    for (int i = 0; i < COPIES; i++)
        close_both(in[i].reader, in[i].writer), close_both(out[i].reader, out[i].writer);
    EQUAL(open_descriptors(), at_first);
}

TASK_TEST(urgent_data_is_no_end_and_no_stall) {
    enum { HALF = 40000 };
    big = patterned(2 * HALF);
    ends in = open_ends(TCP), out = open_ends(UNIX);
    OK(cw_write(in.writer, big, HALF, NULL));
    EQUAL(send(cw_stream_fd(in.writer), "!", 1, MSG_OOB), 1);
    OK(cw_write(in.writer, big + HALF, HALF, NULL));
    OK(cw_stream_close(in.writer));
    OK(cw_stream_copy(in.reader, out.writer, UINT64_MAX, &copied));
    close_both(in.reader, out.writer);
    OK(drain(out.reader));
    EQUAL(received, 2 * HALF);
}

TASK_TEST(a_socket_in_blocking_mode_does_not_block_the_loop) {
    int fds[2];
    ends to;
    waiter w;
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    OK(cw_stream_adopt(&to.reader, fds[0]));
    OK(cw_stream_adopt(&to.writer, fds[1]));
    from = source(UNIX);
    cw_group *group = stall(&w, to);
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
    close_both(to.reader, to.writer);
    rest_is_readable();
}

TASK_TEST(a_connection_can_echo_and_a_file_cannot) {
    ends it = open_ends(UNIX), file = open_ends(REGULAR);
    send_text(it.writer, "echo\n");
    OK(cw_stream_shutdown(it.writer, CW_WRITE));
    OK(cw_stream_copy(it.reader, it.reader, UINT64_MAX, NULL));
    NEXT_LINE(it.writer, "echo");
    EQUAL(cw_stream_copy(file.reader, file.reader, UINT64_MAX, NULL), CW_EINVAL);
    close_both(it.reader, it.writer);
    close_both(file.reader, file.writer);
}

static int rounds;

static int count_rounds(void *arg) {
    while (cw_pause() == 0)
        rounds++;
    return arg != NULL;
}

TASK_TEST(a_copy_that_never_waits_lets_other_tasks_run) {
    cw_stream *zeros, *nothing;
    OK(cw_file_open(&zeros, "/dev/zero", O_RDONLY, 0));
    OK(cw_file_open(&nothing, "/dev/null", O_WRONLY, 0));
    OK(cw_spawn(NULL, count_rounds, NULL, NULL));
    OK(cw_stream_copy(zeros, nothing, 16 << 20, NULL));
    CHECK(rounds >= 8);
    TIMES_OUT(cw_stream_copy(zeros, nothing, UINT64_MAX, NULL));
    close_both(zeros, nothing);
}
