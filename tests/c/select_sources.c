/* Select on timers, tickers, streams, listeners, signals and thread channels. */
#include "waits.h"
#include <signal.h>
#include <sys/socket.h>

enum { SLEEP, TICK, READABLE, ACCEPT, SIGNAL, SEND, RECV, KINDS };

static int64_t duration;
static int sent = 7, received;
static cw_stream *near, *far;
static cw_tick_case tick;
static cw_accept_case arrival;
static cw_signal_case caught;
static cw_thread_chan_case out = {.item = &sent}, in = {.item = &received};
static cw_case cases[KINDS];

/* Every case, and none is ready. */
static void open_sources(void) {
    duration = HOUR;
    connect_pair(&near, &far);
    OK(cw_ticker_create(&tick.ticker, HOUR));
    OK(cw_tcp_listen(&arrival.listener, NULL, 0));
    OK(cw_signals_open(&caught.set, &(int){SIGUSR1}, 1));
    OK(cw_thread_chan_create(&out.chan, sizeof sent, 1));
    OK(cw_thread_chan_try_send(out.chan, &(int){0}));
    OK(cw_thread_chan_create(&in.chan, sizeof received, 1));
    cases[SLEEP] = (cw_case){.kind = CW_CASE_SLEEP, .item = &duration};
    cases[TICK] = (cw_case){.kind = CW_CASE_TICK, .item = &tick};
    cases[READABLE] = (cw_case){.kind = CW_CASE_READABLE, .item = near};
    cases[ACCEPT] = (cw_case){.kind = CW_CASE_ACCEPT, .item = &arrival};
    cases[SIGNAL] = (cw_case){.kind = CW_CASE_SIGNAL, .item = &caught};
    cases[SEND] = (cw_case){.kind = CW_CASE_THREAD_SEND, .item = &out};
    cases[RECV] = (cw_case){.kind = CW_CASE_THREAD_RECV, .item = &in};
}

/* Frees one case's handle, and turns the case off for later selects. */
static void close_source(int kind) {
    OK(kind == TICK       ? cw_ticker_destroy(tick.ticker)
       : kind == READABLE ? cw_stream_close(near) | cw_stream_close(far)
       : kind == ACCEPT   ? cw_listener_close(arrival.listener)
       : kind == SIGNAL   ? cw_signals_close(caught.set)
       : kind == SEND     ? cw_thread_chan_destroy(out.chan)
                          : cw_thread_chan_destroy(in.chan));
}

static void close_sources(void) {
    for (int kind = TICK; kind < KINDS; kind++)
        close_source(kind);
}

static void make_ready(int kind) {
    cw_stream *client;
    OK(kind == READABLE ? cw_write(far, "x", 1, NULL)
       : kind == SIGNAL ? raise(SIGUSR1)
       : kind == SEND   ? cw_thread_chan_try_recv(out.chan, &(int){0})
       : kind == RECV
           ? cw_thread_chan_try_send(in.chan, &(int){9})
           : cw_tcp_connect(&client, "127.0.0.1", (uint16_t)cw_listener_port(arrival.listener)) ||
                 cw_stream_close(client));
}

/* Checks what the winner has given. */
static void check_result(int kind) {
    char byte;
    size_t count;
    int item;
    if (kind == READABLE)
        CHECK(cw_read(near, &byte, 1, &count) == 0 && byte == 'x');
    else if (kind == ACCEPT)
        OK(cw_stream_close(arrival.stream));
    else if (kind == SIGNAL)
        EQUAL(caught.number, SIGUSR1);
    else if (kind == RECV)
        EQUAL(received, 9);
    else
        CHECK(cw_thread_chan_try_recv(out.chan, &item) == 0 && item == 7 &&
              cw_thread_chan_try_send(out.chan, &(int){0}) == 0);
}

static int select_all(waiter *w) {
    size_t index;
    int status = cw_select(cases, KINDS, CW_IN_ORDER, &index);
    w->number = (int)index;
    return status;
}

static waiter select_while(void (*act)(int), int kind) {
    waiter w = {.wait = select_all};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    if (act) {
        CHECK(!w.done);
        act(kind);
    }
    OK(cw_group_join(group));
    return w;
}

WAIT_TEST(each_source_wakes_a_parked_select) {
    open_sources();
    for (int kind = READABLE; kind < KINDS; kind++) {
        waiter w = select_while(make_ready, kind);
        CHECK(w.status == 0 && w.number == kind);
        check_result(kind);
    }
    duration = MILLISECOND;
    int64_t began = cw_now();
    CHECK(select_while(NULL, 0).number == SLEEP && cw_now() - began >= MILLISECOND);
    duration = HOUR;
    OK(cw_ticker_destroy(tick.ticker) | cw_ticker_create(&tick.ticker, MILLISECOND));
    CHECK(select_while(NULL, 0).number == TICK && tick.ticks >= 1);
    close_sources();
}

WAIT_TEST(a_ready_case_that_loses_has_no_effect) {
    open_sources();
    for (int kind = READABLE; kind < KINDS; kind++)
        make_ready(kind);
    duration = 0;
    EQUAL(select_while(NULL, 0).number, SLEEP);
    duration = HOUR;
    OK(cw_fd_wait(cw_stream_fd(near), CW_READ, NULL));
    OK(cw_fd_wait(cw_listener_fd(arrival.listener), CW_READ, NULL));
    size_t index;
    for (int kind = READABLE; kind < KINDS; kind++) {
        OK(cw_try_select(cases, KINDS, CW_IN_ORDER, &index));
        EQUAL(index, kind);
        check_result(kind);
    }
    EQUAL(cw_try_select(cases, KINDS, 0, &index), CW_EWOULDBLOCK);
    close_sources();
}

WAIT_TEST(a_cancelled_select_gives_up_its_turns) {
    open_sources();
    cancel_parked(&(waiter){.wait = select_all});
    make_ready(ACCEPT), make_ready(SIGNAL), make_ready(RECV);
    OK(cw_listener_accept(arrival.listener, &arrival.stream) || cw_stream_close(arrival.stream));
    OK(cw_signals_wait(caught.set, NULL));
    OK(cw_thread_chan_try_recv(in.chan, &received));
    close_sources();
}

WAIT_TEST(a_handle_that_is_freed_under_a_select_wins_as_closed) {
    open_sources();
    for (int kind = TICK; kind < KINDS; kind++) {
        waiter w = select_while(close_source, kind);
        CHECK(w.status == CW_ECLOSED && w.number == kind);
        cases[kind].kind = CW_CASE_NONE;
    }
}

static void connect_to_shared(int port) {
    OK(cw_tcp_connect(&far, "127.0.0.1", (uint16_t)port) || cw_stream_close(far));
}

static void *shut_shared(void *shared) {
    OK(cw_shared_listener_shutdown(shared));
    return NULL;
}

static void shut_from_afar(int unused) {
    (void)unused;
    on_another_thread(shut_shared, arrival.shared);
}

WAIT_TEST(a_shared_listener_gives_connections_and_its_shutdown) {
    cw_listener *plain;
    OK(cw_tcp_listen(&plain, NULL, 0) || cw_listener_share(plain, &arrival.shared));
    cases[ACCEPT] = (cw_case){.kind = CW_CASE_ACCEPT, .item = &arrival};
    OK(select_while(connect_to_shared, cw_shared_listener_port(arrival.shared)).status);
    OK(cw_stream_close(arrival.stream));
    EQUAL(select_while(shut_from_afar, 0).status, CW_ECLOSED);
    OK(cw_shared_listener_close(arrival.shared));
}

static int try_stream(uint32_t kind, cw_stream *stream) {
    return cw_try_select(&(cw_case){.kind = kind, .item = stream}, 1, 0, NULL);
}

static void check_readable(void) {
    char line[8];
    size_t length;
    cases[READABLE] = (cw_case){.kind = CW_CASE_READABLE, .item = near};
    OK(select_while(make_ready, READABLE).status);
    OK(cw_write(far, "\ntwo\n", 5, NULL));
    CHECK(cw_read_line(near, line, sizeof line, &length) == 0 && !strcmp(line, "x"));
    OK(try_stream(CW_CASE_READABLE, near)); /* The second line has been read ahead. */
    CHECK(cw_read_line(near, line, sizeof line, &length) == 0 && !strcmp(line, "two"));
    EQUAL(try_stream(CW_CASE_READABLE, near), CW_EWOULDBLOCK);
    OK(cw_stream_close(far));
    OK(select_while(NULL, 0).status);
    CHECK(cw_read(near, line, sizeof line, &length) == 0 && length == 0);
    OK(cw_stream_close(near));
}

WAIT_TEST(readable_counts_what_was_read_ahead_and_the_end) {
    connect_pair(&near, &far);
    check_readable();
    OK(cw_stream_pair_in_memory(&near, &far, 0));
    check_readable();
}

static char block[1 << 16];

static void drain(int filled) {
    for (size_t count; filled > 0; filled -= (int)count)
        OK(cw_read(far, block, sizeof block, &count));
}

WAIT_TEST(writable_waits_for_room) {
    OK(cw_stream_pair(&near, &far));
    OK(try_stream(CW_CASE_WRITABLE, near));
    int filled = 0;
    for (ssize_t count; (count = send(cw_stream_fd(near), block, sizeof block, MSG_DONTWAIT)) > 0;)
        filled += (int)count;
    cases[0] = (cw_case){.kind = CW_CASE_WRITABLE, .item = near};
    OK(select_while(drain, filled).status);
    OK(cw_stream_close(near) | cw_stream_close(far));
}

static void send_while_another_case_gets_ready(int unused) {
    (void)unused;
    make_ready(RECV), make_ready(SIGNAL);
}

WAIT_TEST(a_send_that_has_counted_on_the_select_is_received_by_it) {
    open_sources();
    OK(cw_thread_chan_destroy(in.chan) | cw_thread_chan_create(&in.chan, sizeof received, 0));
    EQUAL(select_while(send_while_another_case_gets_ready, 0).number, RECV);
    EQUAL(select_while(NULL, 0).number, SIGNAL);
    EQUAL(cw_thread_chan_try_send(in.chan, &sent), CW_EWOULDBLOCK);
    close_sources();
}

enum { ITEMS = 2000 };
static cw_thread_chan *lanes[2];

/* Moves every number through whichever lane is ready, beside a timer that keeps winning. */
static int pump(void *kind) {
    int item = 0, seen[ITEMS] = {0};
    int64_t short_time = 1000;
    cw_thread_chan_case both[] = {{lanes[0], &item}, {lanes[1], &item}};
    cw_case three[] = {{.kind = *(uint32_t *)kind, .item = &both[0]},
                       {.kind = *(uint32_t *)kind, .item = &both[1]},
                       {.kind = CW_CASE_SLEEP, .item = &short_time}};
    for (int moved = 0; moved < ITEMS;) {
        size_t index;
        item = moved;
        OK(cw_select(three, 3, 0, &index));
        if (index < 2)
            EQUAL(seen[item]++, 0), moved++;
        /* On a slow machine the two sides would otherwise never be waiting at once. */
        short_time = index < 2 ? short_time / 2 + 500 : short_time * 2;
    }
    return 0;
}

static void *send_all(void *unused) {
    OK(cw_run(pump, &(uint32_t){CW_CASE_THREAD_SEND}));
    return unused;
}

TASK_TEST(selects_on_two_threads_neither_lose_nor_double_an_item) {
    for (size_t capacity = 0; capacity < 2; capacity++) {
        pthread_t sender;
        OK(cw_thread_chan_create(&lanes[0], sizeof(int), capacity));
        OK(cw_thread_chan_create(&lanes[1], sizeof(int), capacity));
        OK(pthread_create(&sender, NULL, send_all, NULL));
        OK(pump(&(uint32_t){CW_CASE_THREAD_RECV}));
        OK(pthread_join(sender, NULL));
        OK(cw_thread_chan_destroy(lanes[0]) | cw_thread_chan_destroy(lanes[1]));
    }
}

TASK_TEST(a_case_without_its_handle_is_refused) {
    void *zeroes[3] = {0};
    for (uint32_t kind = CW_CASE_SLEEP; kind <= CW_CASE_THREAD_RECV + 1; kind++) {
        EQUAL(cw_select(&(cw_case){.kind = kind}, 1, 0, NULL), CW_EINVAL);
        if (kind != CW_CASE_SLEEP && kind != CW_CASE_READABLE && kind != CW_CASE_WRITABLE)
            EQUAL(cw_select(&(cw_case){.kind = kind, .item = zeroes}, 1, 0, NULL), CW_EINVAL);
    }
}
