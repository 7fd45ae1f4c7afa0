/* Looking up names. */
#include "resolver.h"
#include "streams.h"

static cw_address found[2];
static size_t found_count;
static cw_stream *connected;

static int resolve(waiter *w) {
    return cw_host_resolve(w->pointer, 80, found, 2, &found_count);
}

static int connect_to(waiter *w) {
    return cw_tcp_connect(&connected, w->pointer, (uint16_t)w->number);
}

WAIT_TEST(addresses_come_in_the_resolvers_order_up_to_the_capacity) {
    OK(run_waiter((waiter){.wait = resolve, .pointer = "hosts:::1,127.0.0.2,127.0.0.3"}));
    EQUAL(found_count, 2);
    OK(strcmp(found[0].host, "::1"));
    OK(strcmp(found[1].host, "127.0.0.2"));
    EQUAL(found[1].port, 80);
    EQUAL(run_waiter((waiter){.wait = resolve, .pointer = "unknown"}), CW_ERESOLVE);
    EQUAL(found_count, 0);
}

TASK_TEST(a_numeric_address_needs_no_worker) {
    const char *longest = "fe80:1111:2222:3333:4444:5555:6666:7777%4294967295";
    int threads = own_threads();
    OK(cw_host_resolve(longest, 80, found, 2, NULL));
    OK(strcmp(found[0].host, longest));
    EQUAL(own_threads(), threads);
    EQUAL(cw_host_resolve(NULL, 80, found, 2, NULL), CW_EINVAL);
    EQUAL(cw_host_resolve("::1", 80, NULL, 2, NULL), CW_EINVAL);
    EQUAL(cw_host_resolve("::1", 80, found, 0, NULL), CW_EINVAL);
}

static void check_slow_lookup(int (*wait)(waiter *)) {
    waiter slow = {.wait = wait, .pointer = "unknown"};
    cw_group *group = open_group(0, 0);
    shut_gate();
    start_waiter(group, &slow);
    await_worker_at_gate();
    OK(cw_host_resolve("hosts:127.0.0.1", 80, found, 2, NULL));
    CHECK(!slow.done);
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
    EQUAL(slow.status, CW_ECANCELED);
    open_gate();
}

WAIT_TEST(a_slow_lookup_holds_no_one_up_and_can_be_cancelled) {
    check_slow_lookup(resolve);
}

WAIT_TEST(a_connect_can_be_cancelled_during_its_slow_lookup) {
    check_slow_lookup(connect_to);
}

WAIT_TEST(each_address_is_tried_in_turn) {
    cw_listener *third, *fourth;
    cw_address peer;
    OK(cw_host_resolve("hosts:127.0.0.1", 0, found, 1, NULL));
    int descriptors = open_descriptors();
    OK(cw_tcp_listen(&third, "hosts:::1,127.0.0.3", 0));
    int port = cw_listener_port(third);
    OK(cw_tcp_listen(&fourth, "127.0.0.4", (uint16_t)port));

    /* Bound and not listening, so the refusals are this test's own. */
    int refusers[2];
    for (int i = 0; i < 2; i++) {
        struct sockaddr_in at = {.sin_family = AF_INET,
                                 .sin_port = htons((uint16_t)port),
                                 .sin_addr.s_addr = htonl(0x7f000005 + i)};
        refusers[i] = socket(AF_INET, SOCK_STREAM, 0);
        OK(bind(refusers[i], (struct sockaddr *)&at, sizeof at));
    }
    waiter w = {.wait = connect_to, .number = port};
    w.pointer = "hosts:127.0.0.5,127.0.0.6,127.0.0.3,127.0.0.4";
    OK(run_waiter(w));
    OK(cw_stream_peer_address(connected, &peer));
    OK(strcmp(peer.host, "127.0.0.3"));
    OK(cw_stream_close(connected));

    w.pointer = "hosts:127.0.0.5,127.0.0.6";
    EQUAL(run_waiter(w), -ECONNREFUSED);
    OK(close(refusers[0]) | close(refusers[1]));
    OK(cw_listener_close(third) | cw_listener_close(fourth));
    EQUAL(open_descriptors(), descriptors);
}

static int resolve_failing(int code, int error) {
    char name[32];
    snprintf(name, sizeof name, "fails:%d,%d", code, error);
    int status = run_waiter((waiter){.wait = resolve, .pointer = name});
    EQUAL(run_waiter((waiter){.wait = connect_to, .pointer = name}), status);
    return status;
}

WAIT_TEST(a_failure_that_may_pass_is_not_an_unknown_name) {
    EQUAL(resolve_failing(EAI_AGAIN, 0), -EAGAIN);
    EQUAL(resolve_failing(EAI_MEMORY, 0), -ENOMEM);
#ifndef _WIN32 /* where errno plays no part */
    EQUAL(resolve_failing(EAI_SYSTEM, EMFILE), -EMFILE);
    EQUAL(resolve_failing(EAI_NONAME, EMFILE), -EMFILE);
#endif
    EQUAL(resolve_failing(EAI_NONAME, ENOENT), CW_ERESOLVE);
    EQUAL(resolve_failing(EAI_FAIL, 0), CW_ERESOLVE);
}

static int nothing(void *unused) {
    return unused != NULL;
}

TASK_TEST(stuck_lookups_are_bounded_and_hold_up_no_file_or_blocking_call) {
    waiter lookups[10];
    cw_stream *file;
    OK(cw_offload_limit_set(3));
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < 10; i++) {
        lookups[i] = (waiter){.wait = resolve, .pointer = "stuck"};
        start_waiter(group, &lookups[i]);
    }
    while (stuck_lookups < 3)
        OK(cw_sleep(MILLISECOND));
    OK(cw_offload(nothing, NULL, NULL));
    OK(cw_file_open(&file, scratch(), O_WRONLY | O_CREAT, 0600));
    OK(cw_stream_close(file));
    OK(cw_group_cancel(group) | cw_group_join(group));
    EQUAL(stuck_lookups, 3);
    lookups_may_end = 1;
}

static int wait_at_gate(void *unused) {
    pass_gate();
    return unused != NULL;
}

static int offload_to_gate(void *unused) {
    return cw_offload(wait_at_gate, unused, NULL);
}

TASK_TEST(a_stuck_blocking_call_holds_up_no_lookup) {
    OK(cw_offload_limit_set(1));
    cw_group *group = open_group(0, 0);
    shut_gate();
    OK(cw_spawn(group, offload_to_gate, NULL, NULL));
    await_worker_at_gate();
    OK(cw_host_resolve("hosts:127.0.0.1", 80, found, 2, NULL));
    open_gate();
    OK(cw_group_join(group));
}
