/* A poll that is pending on a stream, and then itself shuts or closes that stream, is polled again.
 */
#include "streams.h"

static cw_stream *near, *far;
static int is_closing, has_ended_it;

static int read_then_end(void *arg, cw_waiter *waiter) {
    int status = cw_stream_poll_read(near, waiter, arg, 1, NULL);
    if (status == CW_PENDING && !has_ended_it++)
        OK(is_closing ? cw_stream_close(near) : cw_stream_shutdown(near, CW_READ));
    return status;
}

/* With `is_queued`, the poll waits for its turn behind another task's read. */
static void check_woken(int is_queued) {
    waiter reader = {.wait = wait_for_line, .pointer = near};
    cw_group *group = open_group(0, 0);
    if (is_queued)
        start_waiter(group, &reader);
    has_ended_it = 0;
    OK(cw_stream_retain(near));
    cw_scope *limit = enter_scope(20000 * MILLISECOND, 0);
    EQUAL(cw_wait("read", read_then_end, (char[1]){0}), CW_ECLOSED);
    OK(cw_scope_exit(limit));
    OK(cw_group_join(group));
    OK(cw_stream_release(near));
    OK(is_closing ? 0 : cw_stream_close(near));
    OK(cw_stream_close(far));
}

static void check_each_kind(int is_queued) {
    for (is_closing = 0; is_closing < 2; is_closing++) {
        OK(cw_stream_pair(&near, &far));
        check_woken(is_queued);
        OK(cw_stream_pair_in_memory(&near, &far, 0));
        check_woken(is_queued);
    }
}

TASK_TEST(a_poll_that_waits_for_bytes_learns_of_its_own_shutdown) {
    check_each_kind(0);
}

TASK_TEST(a_poll_that_waits_for_its_turn_learns_of_its_own_shutdown) {
    check_each_kind(1);
}
