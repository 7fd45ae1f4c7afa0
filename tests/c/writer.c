/* The buffered writer, and the write that returns after some progress. */
#include "streams.h"

enum { BIG = 1 << 20 };
static cw_stream *near, *far;
static cw_writer *writer;
static char *big;
static size_t count, total;

static int write_some(waiter *w) {
    (void)w;
    return cw_write_some(near, big + total, BIG - total, &count);
}

static int write_buffered(waiter *w) {
    return cw_writer_write(writer, big + total, (size_t)w->number, &count);
}

static int flush(waiter *w) {
    (void)w;
    return cw_writer_flush(writer);
}

static void open_pair(int is_in_memory) {
    big = big ? big : patterned(BIG);
    total = 0;
    OK(is_in_memory ? cw_stream_pair_in_memory(&near, &far, 1000) : cw_stream_pair(&near, &far));
}

WAIT_TEST(a_partial_write_waits_only_for_some_room) {
    for (int kind = 0; kind < 2; kind++) {
#ifdef _WIN32 /* There a pair is TCP, which makes more room by itself after the first write. */
        if (kind == 0)
            continue;
#endif
        open_pair(kind);
        OK(run_waiter((waiter){.wait = write_some}));
        CHECK(count > 0 && count < BIG);
        total = count;
        cancel_parked(&(waiter){.wait = write_some});
        EQUAL(count, 0);
        OK(cw_write_some(near, NULL, 0, &count));
        OK(cw_stream_close(near));
        EQUAL(read_matching(far, big, BIG), total);
        OK(cw_stream_close(far));
    }
}

static int writes, flushes;

static int count_write(void *state, cw_waiter *w, const void *data, size_t length, size_t *taken) {
    (void)state, (void)w, (void)data;
    writes++, *taken = length;
    return 0;
}

static int count_flush(void *state, cw_waiter *w) {
    (void)state, (void)w;
    flushes++;
    return 0;
}

TASK_TEST(small_writes_are_gathered_until_a_flush) {
    cw_transport counter = {.size = sizeof counter, .write = count_write, .flush = count_flush};
    OK(cw_stream_create(&near, &counter, NULL, NULL));
    OK(cw_writer_create(&writer, near, 100));
    for (int i = 0; i < 100; i++)
        OK(cw_writer_write(writer, "x", 1, NULL));
    EQUAL(writes, 0);
    OK(cw_writer_write(writer, "y", 1, NULL));
    CHECK(writes == 1 && flushes == 0);
    OK(cw_writer_flush(writer));
    CHECK(writes == 2 && flushes == 1);
    OK(cw_write_some(near, "z", 1, NULL));
    CHECK(writes == 3 && flushes == 2);
    OK(cw_writer_destroy(writer));
    OK(cw_stream_close(near));
}

static int read_all(void *length) {
    *(size_t *)length = read_matching(far, big, BIG);
    return cw_stream_close(far);
}

static void finish(void) {
    OK(run_waiter((waiter){.wait = flush}));
    OK(cw_writer_destroy(writer));
    OK(cw_stream_close(near));
}

WAIT_TEST(a_cancelled_write_counts_what_it_took_and_a_later_flush_sends_that) {
    for (int kind = 0; kind < 2; kind++) {
        size_t arrived;
        open_pair(kind);
        OK(cw_writer_create(&writer, near, 5000));
        OK(run_waiter((waiter){.wait = write_buffered, .number = 3000}));
        total = count;
        cancel_parked(&(waiter){.wait = write_buffered, .number = BIG - 3000});
        total += count;
        cw_group *group = open_group(0, 0);
        OK(cw_spawn(group, read_all, &arrived, NULL));
        for (int size = 1; total + (size_t)size <= BIG; size = size * 3 % 19997, total += count)
            OK(run_waiter((waiter){.wait = write_buffered, .number = size}));
        finish();
        OK(cw_group_join(group));
        EQUAL(arrived, total);
    }
}

WAIT_TEST(a_writer_serves_a_file) {
    size_t arrived;
    big = patterned(BIG);
    OK(cw_file_open(&near, scratch(), O_WRONLY | O_CREAT, 0600));
    OK(cw_file_open(&far, scratch(), O_RDONLY, 0));
    OK(cw_writer_create(&writer, near, 0));
    for (int size = 1; size < BIG / 2; size *= 5, total += count)
        OK(run_waiter((waiter){.wait = write_buffered, .number = size}));
    finish();
    OK(read_all(&arrived));
    EQUAL(arrived, total);
}

WAIT_TEST(destroying_the_writer_or_closing_its_stream_ends_its_waits) {
    open_pair(0);
    waiter w = {.wait = write_buffered, .number = BIG}, queued = {.wait = flush};
    cw_group *group = open_group(0, 0);
    OK(cw_writer_create(&writer, near, 0));
    start_waiter(group, &w);
    start_waiter(group, &queued);
    OK(cw_writer_destroy(writer));
    OK(cw_group_join(group));
    CHECK(w.status == CW_ECLOSED && queued.status == CW_ECLOSED);

    OK(cw_writer_create(&writer, near, 0));
    close_both(near, far);
    EQUAL(cw_writer_write(writer, "x", 1, NULL), CW_ECLOSED);
    OK(cw_writer_destroy(writer));
}
