#include "support.h"
#include <signal.h>

static cw_signals *catch_one(int number) {
    cw_signals *signals;
    OK(cw_signals_open(&signals, &number, 1));
    return signals;
}

static int next_signal(cw_signals *signals) {
    int number = 0;
    OK(cw_signals_wait(signals, &number));
    return number;
}

static volatile sig_atomic_t hosts_count;

static void hosts_handler(int number) {
    (void)number;
    hosts_count++;
}

static int send_term(void *unused) {
    (void)unused;
    return kill(getpid(), SIGTERM);
}

TASK_TEST(a_signal_wakes_the_task_that_waits) {
    cw_signals *signals;
    OK(cw_signals_open(&signals, (int[]){SIGINT, SIGTERM}, 2));
    for (int i = 0; i < 3; i++) {
        OK(cw_spawn(NULL, send_term, NULL, NULL));
        EQUAL(next_signal(signals), SIGTERM);
    }
    OK(cw_signals_close(signals));
}

static void *raise_term(void *unused) {
    raise(SIGTERM);
    return unused;
}

static int raise_on_another_thread(void *unused) {
    on_another_thread(raise_term, unused);
    return 0;
}

TASK_TEST(a_signal_delivered_to_another_thread_is_seen) {
    cw_signals *signals = catch_one(SIGTERM);
    OK(cw_spawn(NULL, raise_on_another_thread, NULL, NULL));
    EQUAL(next_signal(signals), SIGTERM);
    OK(cw_signals_close(signals));
}

TASK_TEST(signals_are_kept_across_a_cancelled_wait_and_none_hides_another) {
    cw_signals *signals;
    OK(cw_signals_open(&signals, (int[]){SIGUSR1, SIGUSR2, SIGUSR1}, 3));
    TIMES_OUT(cw_signals_wait(signals, NULL));
    raise(SIGUSR1);
    raise(SIGUSR1);
    raise(SIGUSR2);
    cw_scope *expired = enter_scope(0, 0);
    EQUAL(cw_signals_wait(signals, NULL), CW_ECANCELED);
    EQUAL(cw_scope_exit(expired), CW_ETIMEDOUT);
    EQUAL(next_signal(signals), SIGUSR1);
    EQUAL(next_signal(signals), SIGUSR2);
    EQUAL(next_signal(signals), SIGUSR1);
    TIMES_OUT(cw_signals_wait(signals, NULL));
    OK(cw_signals_close(signals));
}

TASK_TEST(each_handle_sees_the_signal_and_the_last_restores_the_old_action) {
    int descriptors = open_descriptors();
    signal(SIGUSR1, hosts_handler);
    cw_signals *first = catch_one(SIGUSR1), *second = catch_one(SIGUSR1);
    raise(SIGUSR1);
    EQUAL(next_signal(first), SIGUSR1);
    OK(cw_signals_close(first));
    raise(SIGUSR1);
    EQUAL(next_signal(second), SIGUSR1);
    EQUAL(next_signal(second), SIGUSR1);
    EQUAL(hosts_count, 0);
    OK(cw_signals_close(second));
    raise(SIGUSR1);
    EQUAL(hosts_count, 1);
    EQUAL(open_descriptors(), descriptors);
}

TEST(an_action_that_the_host_set_later_stays) {
    cw_signals *signals = catch_one(SIGUSR1);
    signal(SIGUSR1, hosts_handler);
    OK(cw_signals_close(signals));
    raise(SIGUSR1);
    EQUAL(hosts_count, 1);
}

TEST(a_program_that_the_host_starts_is_not_deaf_to_the_signal) {
    cw_signals *signals = catch_one(SIGTERM);
    int status = system("kill -TERM $$");
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    OK(cw_signals_close(signals));
}

TEST(a_bad_list_is_refused_and_changes_nothing) {
    int descriptors = open_descriptors();
    int bad[] = {0, -1, 65, SIGKILL, SIGSTOP, SIGSEGV};
    cw_signals *signals;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        EQUAL(cw_signals_open(&signals, (int[]){SIGUSR1, bad[i]}, 2), CW_EINVAL);
    EQUAL(cw_signals_open(&signals, NULL, 0), CW_EINVAL);
    EQUAL(cw_signals_open(NULL, (int[]){SIGUSR1}, 1), CW_EINVAL);
    EQUAL(cw_signals_wait(NULL, NULL), CW_EINVAL);
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
    EQUAL(open_descriptors(), descriptors);
}

struct catcher {
    cw_pt pt;
    cw_signals *signals;
    int status, number;
};

static int catch_until_closed(void *state) {
    struct catcher *c = state;
    CW_PT_BEGIN(&c->pt);
    CW_PT_AWAIT(&c->pt, c->status, cw_signals_wait(c->signals, &c->number));
    OK(c->status);
    CW_PT_AWAIT(&c->pt, c->status, cw_signals_wait(c->signals, &c->number));
    CW_PT_END(&c->pt);
}

TASK_TEST(a_protothread_waits_for_a_signal_and_survives_the_close) {
    struct catcher catcher = {.signals = catch_one(SIGTERM)};
    cw_group *group = open_group(0, 0);
    OK(cw_spawn_pt(group, catch_until_closed, &catcher));
    OK(cw_spawn(group, send_term, NULL, NULL));
    while (!catcher.number)
        OK(cw_pause());
    OK(cw_signals_close(catcher.signals));
    OK(cw_group_join(group));
    EQUAL(catcher.number, SIGTERM);
    EQUAL(catcher.status, CW_ECLOSED);
}

TASK_TEST(shutdown_ends_waits_and_keeps_the_signal_caught) {
    cw_signals *signals = catch_one(SIGTERM);
    OK(cw_signals_shutdown(signals));
    raise(SIGTERM);
    EQUAL(cw_signals_wait(signals, NULL), CW_ECLOSED);
    OK(cw_signals_close(signals));
}

TASK_TEST(opening_takes_the_signal_back_from_a_handler_that_was_set_in_between) {
    cw_signals *early = catch_one(SIGUSR1);
    signal(SIGUSR1, hosts_handler);
    cw_signals *late = catch_one(SIGUSR1);
    OK(cw_signals_close(early));
    raise(SIGUSR1);
    EQUAL(hosts_count, 0);
    EQUAL(next_signal(late), SIGUSR1);
    OK(cw_signals_close(late));
    raise(SIGUSR1);
    EQUAL(hosts_count, 1);
}
