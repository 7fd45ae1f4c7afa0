/* cw_read_exact, cw_read_until and cw_peek. */
#include "streams.h"

static cw_stream *near, *far;
static char got[64];
static size_t count;

/* Runs `check` on a socket and on a transport that carries one byte at a time. */
static void on_each_kind(void (*check)(void)) {
    OK(cw_stream_pair(&near, &far));
    check();
    OK(cw_stream_close(near));
    OK(cw_stream_pair_in_memory(&near, &far, 1));
    check();
    OK(cw_stream_close(near));
}

static int send_and_close(void *text) {
    send_text(far, text);
    return cw_stream_close(far);
}

static int exact(waiter *w) {
    return cw_read_exact(near, got, (size_t)w->number, &count);
}

static int until(waiter *w) {
    return cw_read_until(near, w->pointer, strlen(w->pointer), got, (size_t)w->number, &count);
}

static int peek(waiter *w) {
    return cw_peek(near, got, (size_t)w->number, (size_t)w->number, &count);
}

#define CALL(call, size, delimiter) ((waiter){.wait = call, .number = size, .pointer = delimiter})
#define GIVES(call, status, text)                                                                  \
    do {                                                                                           \
        EQUAL(run_waiter(call), status);                                                           \
        EQUAL(count, strlen(text));                                                                \
        OK(memcmp(got, text, count));                                                              \
    } while (0)

static void frames(void) {
    OK(cw_spawn(NULL, send_and_close, "abcaab--aaabline\nxy", NULL));
    GIVES(CALL(peek, 2, NULL), 0, "ab");
    GIVES(CALL(exact, 0, NULL), 0, "");
    GIVES(CALL(exact, 3, NULL), 0, "abc");
    GIVES(CALL(until, 0, "aab"), 0, "");
    EQUAL(run_waiter(CALL(until, 2, "aab")), CW_ETOOLONG);
    GIVES(CALL(until, 3, "aab"), 0, "--a");
    NEXT_LINE(near, "line");
    GIVES(CALL(until, 9, "y!"), CW_END, "");
    EQUAL(run_waiter(CALL(exact, 3, NULL)), CW_END);
    EQUAL(count, 2);
    GIVES(CALL(peek, 3, NULL), CW_END, "xy");
    GIVES(CALL(exact, 2, NULL), 0, "xy");
    GIVES(CALL(exact, 1, NULL), CW_END, "");
}

WAIT_TEST(frames_are_taken_whole_or_not_at_all) {
    on_each_kind(frames);
}

static void cancellations(void) {
    send_text(far, "a");
    cancel_parked(&CALL(exact, 3, NULL));
    send_text(far, "\r");
    cancel_parked(&CALL(until, 9, "\r\n"));
    send_text(far, "b");
    cancel_parked(&CALL(peek, 4, NULL));
    EQUAL(count, 0);
    OK(cw_peek(near, got, sizeof got, 0, &count));
    EQUAL(count, 3);
    GIVES(CALL(until, 9, "\rb"), 0, "a"); /* Not the delimiter of the search that was cut short. */
    OK(cw_peek(near, got, sizeof got, 0, &count));
    EQUAL(count, 0);
    OK(cw_stream_close(far));
}

WAIT_TEST(what_a_cancelled_read_has_got_stays) {
    on_each_kind(cancellations);
}

TASK_TEST(a_search_goes_on_rightly_after_a_read_has_taken_part_of_its_match) {
    OK(cw_stream_pair(&near, &far));
    send_text(far, "xab");
    cancel_parked(&CALL(until, 9, "abc"));
    GIVES(CALL(exact, 2, NULL), 0, "xa");
    send_text(far, "cabc");
    GIVES(CALL(until, 9, "abc"), 0, "bc");
    close_both(near, far);
}

TASK_TEST(an_endless_frame_is_refused_at_its_limit) {
    OK(cw_file_open(&near, "/dev/zero", O_RDONLY, 0));
    EQUAL(run_waiter(CALL(until, sizeof got, "\r\n")), CW_ETOOLONG);
    OK(cw_stream_close(near));
}

WAIT_TEST(a_frame_in_a_file_may_span_many_reads_and_the_position_follows) {
    enum { SIZE = 300000 };
    char *bytes = calloc(SIZE, 1), *copy = malloc(SIZE);
    uint64_t position;
    memcpy(bytes + SIZE - 6, "ENDabc", 6);
    OK(cw_file_open(&near, scratch(), O_RDWR | O_CREAT, 0600));
    OK(cw_write(near, bytes, SIZE, NULL));
    OK(cw_file_seek(near, 0, SEEK_SET, NULL));
    OK(cw_read_exact(near, copy, SIZE / 2, NULL));
    OK(cw_read_until(near, "END", 3, copy, SIZE, &count));
    EQUAL(count, SIZE / 2 - 6);
    GIVES(CALL(peek, 4, NULL), CW_END, "abc");
    OK(cw_file_seek(near, 0, SEEK_CUR, &position));
    EQUAL(position, SIZE - 3);
    OK(cw_stream_close(near));
    free(bytes), free(copy);
}
