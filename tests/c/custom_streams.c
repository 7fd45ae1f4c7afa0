/* Streams over a transport of the user's own, and the poll forms that layer one on another. */
#include "streams.h"

/* A protocol with the demands of TLS. Each side sends a greeting and must have the other's before
 * it goes on, so a read may have to write and a write to read. Data goes in records of a length
 * byte and up to 255 bytes, which are buffered. An empty record is the end. */
typedef struct {
    cw_stream *inner;
    int is_greeted, has_sent_end, has_met_end;
    unsigned char output[256];
    size_t sent, buffered, left_in_record;
} records;

static int closes;

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int status_ = (call);                                                                      \
        if (status_ != 0)                                                                          \
            return status_;                                                                        \
    } while (0)

static int send_buffered(records *r, cw_waiter *waiter) {
    for (size_t count; r->sent < r->buffered; r->sent += count)
        TRY(cw_stream_poll_write(r->inner, waiter, r->output + r->sent, r->buffered - r->sent,
                                 &count));
    r->sent = r->buffered = 0;
    return 0;
}

static int flush_records(void *r, cw_waiter *waiter) {
    TRY(send_buffered(r, waiter));
    return cw_stream_poll_flush(((records *)r)->inner, waiter);
}

static int receive(records *r, cw_waiter *waiter, void *buffer, size_t capacity, size_t *count) {
    TRY(cw_stream_poll_read(r->inner, waiter, buffer, capacity, count));
    return *count ? 0 : -EPROTO;
}

static int greet(records *r, cw_waiter *waiter) {
    if (r->is_greeted)
        return 0;
    TRY(flush_records(r, waiter));
    TRY(receive(r, waiter, &(char){0}, 1, &(size_t){0}));
    r->is_greeted = 1;
    return 0;
}

static int read_records(void *state, cw_waiter *waiter, void *buffer, size_t room, size_t *count) {
    records *r = state;
    TRY(greet(r, waiter));
    if (r->left_in_record == 0 && !r->has_met_end) {
        unsigned char length;
        TRY(receive(r, waiter, &length, 1, count));
        r->left_in_record = length;
        r->has_met_end = length == 0;
    }
    *count = 0;
    if (!r->has_met_end)
        TRY(receive(r, waiter, buffer, room < r->left_in_record ? room : r->left_in_record, count));
    r->left_in_record -= *count;
    return 0;
}

static int write_records(void *state, cw_waiter *waiter, const void *data, size_t length,
                         size_t *count) {
    records *r = state;
    TRY(greet(r, waiter));
    TRY(send_buffered(r, waiter));
    *count = length < 255 ? length : 255;
    r->output[0] = (unsigned char)*count;
    memcpy(r->output + 1, data, *count);
    r->buffered = 1 + *count;
    return 0;
}

static int end_records(void *state, cw_waiter *waiter) {
    records *r = state;
    if (!r->has_sent_end)
        TRY(write_records(r, waiter, "", 0, &(size_t){0}));
    r->has_sent_end = 1;
    TRY(flush_records(r, waiter));
    return cw_stream_poll_shutdown(r->inner, waiter);
}

static int free_records(void *state, cw_waiter *waiter) {
    closes++;
    free(state);
    return !waiter;
}

static cw_stream *layer(cw_stream *inner, int greets) {
    static const cw_transport transport = {sizeof transport, read_records, write_records,
                                           flush_records,    end_records,  free_records};
    cw_stream *stream;
    records *r = malloc(sizeof *r);
    *r = (records){.inner = inner, .is_greeted = !greets, .buffered = (size_t)greets};
    OK(cw_stream_create(&stream, &transport, r, inner));
    return stream;
}

static void layered_memory(cw_stream **near, cw_stream **far, size_t capacity) {
    OK(cw_stream_pair_in_memory(near, far, capacity));
    *near = layer(*near, 0), *far = layer(*far, 0);
}

enum { LENGTH = 300000 };
static char *bytes;

static int write_all(waiter *w) {
    cw_slice parts[] = {{bytes, 7}, {NULL, 0}, {bytes + 7, (size_t)w->number - 7}};
    return cw_writev(w->pointer, parts, 3, NULL);
}

static int shut_writing(waiter *w) {
    return cw_stream_shutdown(w->pointer, CW_WRITE);
}

static int write_and_end(void *stream) {
    OK(run_waiter((waiter){.wait = write_all, .pointer = stream, .number = LENGTH}));
    return run_waiter((waiter){.wait = shut_writing, .pointer = stream});
}

static int read_all(void *stream) {
    return read_matching(stream, bytes, LENGTH) == LENGTH ? 0 : -EIO;
}

WAIT_TEST(both_ends_read_and_write_at_once_over_every_kind_of_connection) {
    int descriptors = open_descriptors();
    bytes = patterned(LENGTH);
    for (int kind = 0; kind < 4; kind++) {
        cw_stream *ends[2];
        if (kind == 0)
            connect_pair(&ends[0], &ends[1]);
        else if (kind == 1)
            OK(cw_stream_pair(&ends[0], &ends[1]));
        else if (kind == 2)
            OK(cw_stream_pair_in_memory(&ends[0], &ends[1], 100));
        else
            layered_memory(&ends[0], &ends[1], 1000);
        cw_group *group = open_group(0, 0);
        for (int i = 0; i < 2; i++) {
            ends[i] = layer(ends[i], 1);
            OK(cw_spawn(group, i ? read_all : write_and_end, ends[i], NULL));
            OK(cw_spawn(group, i ? write_and_end : read_all, ends[i], NULL));
        }
        OK(cw_group_join(group));
        close_both(ends[0], ends[1]);
    }
    EQUAL(closes, 10);
    EQUAL(open_descriptors(), descriptors);
    free(bytes);
}

WAIT_TEST(a_transport_may_be_layered_on_a_file) {
    cw_stream *file;
    bytes = patterned(20000);
    OK(cw_file_open(&file, scratch(), O_WRONLY | O_CREAT, 0600));
    file = layer(file, 0);
    OK(run_waiter((waiter){.wait = write_all, .pointer = file, .number = 20000}));
    OK(run_waiter((waiter){.wait = shut_writing, .pointer = file}));
    EQUAL(cw_file_seek(file, 0, SEEK_SET, NULL), -ESPIPE);
    OK(cw_stream_close(file));

    OK(cw_file_open(&file, scratch(), O_RDONLY, 0));
    file = layer(file, 0);
    EQUAL(read_matching(file, bytes, 20000), 20000);
    EQUAL(cw_write(file, "refused", 7, NULL), -EBADF);
    OK(cw_stream_close(file));
    free(bytes);
}

static size_t taken;

static int write_greeting(waiter *w) {
    return cw_write(w->pointer, "hello there\n", 12, &taken);
}

static int write_nothing(void *stream) {
    return cw_write(stream, NULL, 0, NULL);
}

WAIT_TEST(a_cancelled_call_loses_nothing) {
    cw_stream *near, *far;
    layered_memory(&near, &far, 4);
    cancel_parked(&(waiter){.wait = write_greeting, .pointer = near});
    EQUAL(taken, 12);
    cancel_parked(&(waiter){.wait = wait_for_line, .pointer = far});
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, write_nothing, near, NULL));
    NEXT_LINE(far, "hello there");
    OK(cw_group_join(group));
    close_both(near, far);
}

WAIT_TEST(closing_or_shutting_ends_the_waits_in_a_transport) {
    cw_stream *near, *far;
    layered_memory(&near, &far, 4);
    waiter reader = {.wait = wait_for_line, .pointer = near};
    waiter writer = {.wait = write_greeting, .pointer = near};
    waiter ender = {.wait = shut_writing, .pointer = near};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &reader);
    start_waiter(group, &writer);
    OK(cw_stream_shutdown(near, CW_READ));
    start_waiter(group, &ender);
    OK(cw_pause());
    CHECK(reader.status == CW_ECLOSED && writer.status == CW_ECLOSED && !ender.done);
    /* A protothread repeats its call with the handle, so only a task may have it freed. */
    OK(stackless ? cw_group_cancel(group) : cw_stream_close(near));
    OK(cw_group_join(group));
    EQUAL(ender.status, stackless ? CW_ECANCELED : CW_ECLOSED);
    OK(cw_stream_close(far) | (stackless ? cw_stream_close(near) : 0));
}

static int read_to_end(void *stream) {
    NEXT_LINE(stream, "ab");
    return 0;
}

static int fill(void *stream) {
    return cw_write(stream, "ab\n", 3, NULL);
}

TEST(a_shutdown_that_cannot_wait_says_so_and_may_be_repeated) {
    cw_stream *near, *far;
    layered_memory(&near, &far, 4);
    OK(cw_run(fill, near));
    EQUAL(cw_stream_shutdown(near, CW_WRITE), CW_EWOULDBLOCK);
    OK(cw_run(read_to_end, far));
    OK(cw_stream_shutdown(near, CW_WRITE));
    OK(cw_stream_shutdown(near, CW_WRITE));
    close_both(near, far);
}

TASK_TEST(a_layered_stream_has_the_descriptor_and_addresses_of_the_inner_one) {
    cw_stream *near, *far;
    cw_address local, peer;
    cw_detached_stream *detached;
    connect_pair(&near, &far);
    int fd = cw_stream_fd(near);
    near = layer(layer(near, 0), 0);
    EQUAL(cw_stream_fd(near), fd);
    OK(cw_stream_local_address(near, &local) | cw_stream_peer_address(far, &peer));
    EQUAL(local.port, peer.port);
    EQUAL(cw_stream_detach(near, &detached), -EOPNOTSUPP);
    OK(cw_stream_close(near));
    AT_END(far);
    OK(cw_stream_close(far));
}

static int read_too_much(void *state, cw_waiter *waiter, void *buffer, size_t room, size_t *count) {
    (void)state, (void)waiter, (void)buffer;
    *count = room + 1;
    return 0;
}

static int write_none(void *state, cw_waiter *waiter, const void *data, size_t size,
                      size_t *count) {
    (void)state, (void)waiter, (void)data, (void)size;
    *count = 0;
    return 0;
}

static int fail_to_close(void *state, cw_waiter *waiter) {
    (void)state, (void)waiter;
    return -ENOSPC;
}

TASK_TEST(impossible_counts_missing_functions_and_a_failed_close_are_errors) {
    cw_stream *stream;
    cw_transport liar = {.read = read_too_much, .write = write_none, .close = fail_to_close};
    OK(cw_stream_create(&stream, &liar, NULL, NULL));
    EQUAL(cw_read_line(stream, (char[8]){0}, 8, NULL), -EIO);
    EQUAL(cw_write(stream, "x", 1, NULL), -EIO);
    EQUAL(cw_stream_close(stream), -ENOSPC);

    OK(cw_stream_create(&stream, &(cw_transport){0}, NULL, NULL));
    EQUAL(cw_read(stream, (char[8]){0}, 8, NULL), -EBADF);
    EQUAL(cw_write(stream, "x", 1, NULL), -EBADF);
    EQUAL(cw_stream_fd(stream), -EOPNOTSUPP);
    OK(cw_stream_shutdown(stream, CW_WRITE) | cw_stream_close(stream));
}

static int close_own_stream(void *own, cw_waiter *waiter, void *buffer, size_t room,
                            size_t *count) {
    (void)waiter, (void)buffer, (void)room, (void)count;
    EQUAL(cw_pause(), CW_ENOTASK);
    OK(cw_stream_close(*(cw_stream **)own));
    note('r');
    return CW_PENDING;
}

static int note_close(void *state, cw_waiter *waiter) {
    (void)state, (void)waiter;
    note('c');
    return 0;
}

TASK_TEST(a_transport_that_closes_its_own_stream_is_closed_once_it_has_returned) {
    cw_stream *stream;
    cw_transport transport = {.read = close_own_stream, .close = note_close};
    OK(cw_stream_create(&stream, &transport, &stream, NULL));
    EQUAL(cw_read(stream, (char[8]){0}, 8, NULL), CW_ECLOSED);
    HAPPENED("rc");
}

static int poll_one_byte(void *arg, cw_waiter *context) {
    waiter *w = arg;
    return cw_stream_poll_read(w->pointer, context, &w->name, 1, NULL);
}

static int wait_by_polling(waiter *w) {
    return cw_wait("one byte", poll_one_byte, w);
}

static int wait_by_reading(waiter *w) {
    return cw_read(w->pointer, &w->name, 1, NULL);
}

WAIT_TEST(a_poll_does_not_overtake_a_read_and_keeps_its_stream_on_the_thread) {
    cw_stream *near, *far;
    cw_detached_stream *detached;
    OK(cw_stream_pair(&near, &far));
    waiter reader = {.wait = wait_by_reading, .pointer = near};
    waiter pollers[2] = {{.wait = wait_by_polling, .pointer = near}};
    pollers[1] = pollers[0];
    cw_group *group = open_group(0, 0);
    start_waiter(group, &reader);
    start_waiter(group, &pollers[0]);
    start_waiter(group, &pollers[1]);
    send_text(far, "ab");
    while (!pollers[0].done)
        OK(cw_pause());
    OK(cw_pause());
    EQUAL(cw_stream_detach(near, &detached), CW_ESTATE);
    send_text(far, "c");
    OK(cw_group_join(group));
    CHECK(reader.name == 'a' && pollers[0].name == 'b' && pollers[1].name == 'c');
    close_both(near, far);
}

static int cancel_and_stay_pending(void *scope, cw_waiter *me, const void *data, size_t length,
                                   size_t *count) {
    (void)me, (void)data, (void)length, (void)count;
    OK(cw_scope_cancel(scope));
    return CW_PENDING;
}

TASK_TEST(a_write_ends_if_its_own_transport_cancels_it) {
    const cw_transport transport = {.size = sizeof transport, .write = cancel_and_stay_pending};
    cw_scope *scope;
    cw_stream *stream;
    OK(cw_scope_enter(&scope, CW_FOREVER, 0));
    OK(cw_stream_create(&stream, &transport, scope, NULL));
    EQUAL(cw_write(stream, "x", 1, NULL), CW_ECANCELED);
    EQUAL(cw_scope_exit(scope), CW_ECANCELED);
    OK(cw_stream_close(stream));
}
