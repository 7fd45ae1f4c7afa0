/* What goes to another process: descriptors over a Unix socket or to a child, a Unix listener's
 * path, and a child that outlives its handle. */
#include "streams.h"
#include <sys/resource.h>
#include <sys/socket.h>

static cw_stream *near, *far;
static char bytes[16];
static size_t count, fd_count;
static int fds[253];

static int receive(waiter *w) {
    return cw_read_fds(far, bytes, sizeof bytes, &count, fds, (size_t)w->number, &fd_count);
}

static int receive_at_most(int most) {
    return run_waiter((waiter){.wait = receive, .number = most});
}

static void close_received(void) {
    for (size_t i = 0; i < fd_count; i++)
        OK(close(fds[i]));
}

WAIT_TEST(descriptors_come_in_order_with_their_bytes) {
    int ends[2];
    OK(pipe(ends));
    OK(cw_stream_pair(&near, &far));
    waiter reader = {.wait = receive, .number = 4};
    cancel_parked(&reader);
    reader = (waiter){.wait = receive, .number = 4};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &reader);
    OK(cw_write_fds(near, "ab", 2, ends, 2, NULL));
    OK(close(ends[0]) | close(ends[1]));
    OK(cw_write_fds(near, "c", 1, NULL, 0, NULL));
    OK(cw_group_join(group));
    OK(reader.status);
    CHECK(count == 2 && fd_count == 2 && memcmp(bytes, "ab", 2) == 0);
    EQUAL(fcntl(fds[0], F_GETFD), FD_CLOEXEC);
    EQUAL(write(fds[1], "!", 1), 1);
    OK(close(fds[1]));
    EQUAL(read(fds[0], bytes, 2), 1);
    EQUAL(read(fds[0], bytes, 2), 0); /* No other copy is left. */
    OK(close(fds[0]));
    OK(cw_stream_close(near));
    OK(receive_at_most(4));
    CHECK(count == 1 && fd_count == 0 && bytes[0] == 'c');
    OK(receive_at_most(4));
    CHECK(count == 0 && fd_count == 0);
    OK(cw_stream_close(far));
}

TASK_TEST(a_read_that_fills_its_buffer_gets_no_descriptors_of_later_bytes) {
    OK(cw_stream_pair(&near, &far));
    send_text(near, "ab");
    OK(cw_write_fds(near, "c", 1, &(int){2}, 1, NULL));
    int before = open_descriptors();
    for (char expected = 'a'; expected <= 'c'; expected++) {
        OK(cw_read_fds(far, bytes, 1, &count, fds, 1, &fd_count));
        CHECK(count == 1 && bytes[0] == expected);
        EQUAL(fd_count, expected == 'c');
        close_received();
    }
    EQUAL(open_descriptors(), before);
    close_both(near, far);
}

TASK_TEST(descriptors_that_do_not_fit_the_array_stay_unread) {
    int many[254];
    for (int i = 0; i < 254; i++)
        many[i] = STDERR_FILENO;
    OK(cw_stream_pair(&near, &far));
    EQUAL(cw_write_fds(near, "x", 1, many, 254, NULL), CW_EINVAL);
    OK(cw_write_fds(near, "x", 1, many, 253, NULL));
    int before = open_descriptors();
    EQUAL(receive_at_most(252), CW_ETOOLONG);
    EQUAL(open_descriptors(), before);
    OK(receive_at_most(253));
    EQUAL(fd_count, 253);
    close_received();
    close_both(near, far);
}

TASK_TEST(descriptors_that_do_not_fit_the_process_stay_unread) {
    struct rlimit limit;
    OK(cw_stream_pair(&near, &far));
    OK(cw_write_fds(near, "x", 1, (int[]){2, 2, 2}, 3, NULL));
    int next = dup(2);
    OK(close(next));
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)next + 1, limit.rlim_max}));
    EQUAL(receive_at_most(3), -EMFILE);
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    OK(receive_at_most(3));
    CHECK(fd_count == 3 && fds[0] == next);
    close_received();
    close_both(near, far);
}

enum { LARGE = 1 << 20 };
static size_t sent;

static int send_large(waiter *w) {
    return cw_write_fds(near, w->pointer, LARGE, &(int){2}, 1, &sent);
}

WAIT_TEST(a_long_write_sends_its_descriptors_once_and_a_cancelled_one_tells_how_far_it_came) {
    char *data = patterned(LARGE), piece[8192];
    size_t total = 0, received = 0;
    OK(cw_stream_pair(&near, &far));
    waiter writer = {.wait = send_large, .pointer = data};
    cancel_parked(&writer);
    size_t first = sent;
    writer = (waiter){.wait = send_large, .pointer = data};
    CHECK(first > 0 && first < LARGE);
    cw_group *group = open_group(0, 0);
    start_waiter(group, &writer);
    for (; total < first + LARGE; total += count, received += fd_count) {
        size_t most = total < first && first - total < sizeof piece ? first - total : sizeof piece;
        OK(cw_read_fds(far, piece, most, &count, fds, 2, &fd_count));
        OK(memcmp(piece, data + (total < first ? total : total - first), count));
        close_received();
    }
    OK(cw_group_join(group));
    CHECK(writer.status == 0 && sent == LARGE && received == 2);
    close_both(near, far);
    free(data);
}

TASK_TEST(what_would_lose_descriptors_or_bytes_is_refused) {
    cw_stream *client, *served;
    cw_process *child;
    connect_pair(&client, &served);
    EQUAL(cw_write_fds(client, "x", 1, &(int){2}, 1, NULL), -EOPNOTSUPP);
    OK(cw_stream_adopt(&near, dup(cw_stream_fd(client))));
    EQUAL(cw_write_fds(near, "x", 1, &(int){2}, 1, NULL), -EOPNOTSUPP);
    OK(cw_stream_close(near));

    OK(cw_stream_pair(&near, &far));
    send_text(client, "one\ntwo\n");
    NEXT_LINE(served, "one");
    int fd = cw_stream_fd(served);
    EQUAL(cw_write_fds(near, "x", 1, &fd, 1, NULL), CW_ESTATE);
    EQUAL(cw_process_spawn_with_fds(&child, (const char *[]){"true", NULL}, NULL,
                                    &(cw_child_fd){3, fd}, 1),
          CW_ESTATE);
    send_text(near, "one\ntwo\n");
    NEXT_LINE(far, "one");
    EQUAL(receive_at_most(1), CW_ESTATE);
    NEXT_LINE(far, "two");
    close_both(near, far);
    close_both(client, served);
}

TASK_TEST(a_unix_listeners_path_goes_to_its_successor) {
    cw_listener *old, *next;
    OK(cw_unix_listen(&old, scratch()));
    OK(cw_listener_adopt(&next, dup(cw_listener_fd(old))));
    OK(cw_unix_connect(&near, scratch()));
    OK(cw_listener_unlink_on_close_set(old, 0));
    OK(cw_listener_close(old));
    OK(cw_listener_accept(next, &far));
    close_both(near, far);
    OK(cw_listener_adopt(&old, dup(cw_listener_fd(next))));
    OK(cw_listener_close(old)); /* An adopted one leaves the path unless it is told otherwise. */
    OK(access(scratch(), F_OK));
    OK(cw_listener_unlink_on_close_set(next, 1));
    OK(cw_listener_close(next));
    EQUAL(access(scratch(), F_OK), -1);
}

TEST(a_shared_listener_leaves_its_path_when_told_to) {
    for (int unlinks = 1; unlinks >= 0; unlinks--) {
        cw_listener *listener;
        cw_shared_listener *shared;
        OK(cw_unix_listen(&listener, scratch()));
        OK(cw_listener_share(listener, &shared));
        OK(cw_shared_listener_unlink_on_close_set(shared, unlinks));
        OK(cw_shared_listener_close(shared));
        EQUAL(unlink(scratch()), -unlinks);
    }
}

TEST(a_successor_does_not_take_another_kind_of_file_for_its_socket) {
    cw_listener *old, *next;
    OK(cw_unix_listen(&old, scratch()));
    OK(cw_listener_adopt(&next, dup(cw_listener_fd(old))));
    OK(cw_listener_close(old));
    OK(close(creat(scratch(), 0600)));
    EQUAL(cw_listener_unlink_on_close_set(next, 1), -ENOENT);
    OK(cw_listener_close(next));
    OK(access(scratch(), F_OK));
}

/* The numbers are those that the parent's pipes have, in reverse, and those that it would use next.
 */
TASK_TEST(a_childs_numbers_may_overlap_the_parents_in_any_way) {
    enum { PIPES = 6, NUMBERS = 24 };
    cw_stream *readers[PIPES], *writers[PIPES];
    cw_child_fd given[NUMBERS];
    cw_process *child;
    char script[512] = "", word[16];
    for (int i = 0; i < PIPES; i++)
        OK(cw_pipe_open(&readers[i], &writers[i]));
    for (int i = 0; i < NUMBERS; i++) {
        given[i] = (cw_child_fd){NUMBERS + 2 - i, cw_stream_fd(writers[i % PIPES])};
        sprintf(script + strlen(script), "echo %d >&%d;", i, given[i].number);
    }
    int before = open_descriptors();
    OK(cw_process_spawn_with_fds(&child, (const char *[]){"bash", "-c", script, NULL}, NULL, given,
                                 NUMBERS));
    for (int i = 0; i < NUMBERS; i++) {
        sprintf(word, "%d", i);
        NEXT_LINE(readers[i % PIPES], word);
    }
    OK(cw_process_close(child));
    EQUAL(open_descriptors(), before);
    for (int i = 0; i < PIPES; i++)
        close_both(readers[i], writers[i]);
}

TASK_TEST(a_childs_number_is_given_once_and_may_be_a_standard_one) {
    cw_process *child;
    const char *const echo[] = {"echo", "hello", NULL};
    OK(cw_pipe_open(&far, &near));
    cw_child_fd twice[] = {{1, cw_stream_fd(near)}, {1, 2}};
    cw_process_options silent = {.output.mode = CW_STDIO_NULL};
    EQUAL(cw_process_spawn_with_fds(&child, echo, NULL, twice, 2), CW_EINVAL);
    EQUAL(cw_process_spawn_with_fds(&child, echo, &silent, twice, 1), CW_EINVAL);
    EQUAL(cw_process_spawn_with_fds(&child, echo, NULL, &(cw_child_fd){INT32_MAX, 2}, 1), -EBADF);
    OK(cw_process_spawn_with_fds(&child, echo, NULL, twice, 1));
    NEXT_LINE(far, "hello");
    OK(cw_process_close(child));
    close_both(near, far);
}

static int wait_for_child(waiter *w) {
    return cw_process_wait(w->pointer, NULL, NULL);
}

WAIT_TEST(a_detached_child_runs_on_and_leaves_no_zombie) {
    cw_process *child;
    cw_process_options options = {.input = {.mode = CW_STDIO_PIPE, .stream = &near},
                                  .output = {.mode = CW_STDIO_PIPE, .stream = &far},
                                  .flags = stackless ? CW_PROCESS_OWN_GROUP : 0};
    OK(cw_process_spawn(&child, (const char *[]){"cat", NULL}, &options));
    int id = cw_process_id(child), threads = own_threads();
    waiter parent = {.wait = wait_for_child, .pointer = child};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &parent);
    OK(cw_process_detach(child));
    OK(cw_group_join(group));
    EQUAL(parent.status, CW_ECLOSED);
    send_text(near, "alive\n");
    NEXT_LINE(far, "alive");
    close_both(near, far);
    while (kill(id, 0) == 0 || own_threads() > threads) /* A zombie would take the signal. */
        OK(cw_sleep(MILLISECOND));
}
