/* Gather and race: where each failure goes, and the form that bindings use. */
#include "support.h"
#include <errno.h>

static int succeed(void *unused) {
    (void)unused;
    return cw_pause();
}

static int fail_at_once(void *unused) {
    (void)unused;
    return -EIO;
}

static int stop_when_cancelled(void *unused) {
    (void)unused;
    return cw_sleep(HOUR);
}

static int fail_when_cancelled(void *unused) {
    (void)unused;
    EQUAL(cw_sleep(HOUR), CW_ECANCELED);
    return -EPIPE;
}

TASK_TEST(a_losers_failure_goes_to_the_hook_and_its_cancellation_does_not) {
    cw_job jobs[] = {
        {fail_when_cancelled, NULL, 0}, {stop_when_cancelled, NULL, 0}, {succeed, NULL, 0}};
    size_t winner;
    catch_reports();
    OK(cw_race(jobs, 3, &winner));
    CHECK(winner == 2 && jobs[0].result == -EPIPE);
    CHECK(reports.count == 1 && reports.code == -EPIPE && strstr(reports.message, "job 0"));
}

TASK_TEST(a_gathers_second_failure_goes_to_the_hook_once) {
    cw_job jobs[] = {{fail_when_cancelled, NULL, 0}, {fail_at_once, NULL, 0}};
    catch_reports();
    EQUAL(cw_gather(jobs, 2, 0), -EIO);
    CHECK(reports.count == 1 && reports.code == -EPIPE);
}

TASK_TEST(a_cancellation_does_not_replace_a_jobs_failure) {
    cw_job jobs[] = {{stop_when_cancelled, NULL, 0}, {fail_when_cancelled, NULL, 0}};
    size_t winner;
    catch_reports();
    cw_scope *expired = enter_scope(0, 0);
    EQUAL(cw_gather(jobs, 2, 0), -EPIPE);
    EQUAL(cw_race(jobs, 2, &winner), -EPIPE);
    CHECK(winner == 1 && reports.count == 0);
    cw_scope_exit(expired);
}

/* A binding whose jobs are plain functions. A job with no function cannot be spawned. */
static struct {
    cw_pt pt;
    cw_batch *batch;
    cw_task_fn jobs[4];
    size_t first;
    int late_failures;
} binding;

static int run_job(void *position) {
    const size_t index = (size_t)position;
    note((char)('0' + index));
    const int result = binding.jobs[index](NULL);
    const int returned = cw_batch_job_end(binding.batch, index, result);
    binding.late_failures += result < 0 && returned == 0;
    return returned;
}

static int spawn_job(void *unused, cw_group *group, size_t index) {
    (void)unused;
    return binding.jobs[index] ? cw_spawn(group, run_job, (void *)index, NULL) : -ENOMEM;
}

static int run_batch(size_t count, size_t limit, uint32_t flags) {
    return cw_batch_run(&binding.batch, count, limit, flags, spawn_job, NULL, &binding.first);
}

TASK_TEST(a_binding_learns_the_winner_and_which_failures_were_late) {
    binding.jobs[0] = fail_when_cancelled;
    binding.jobs[1] = succeed;
    OK(run_batch(2, 0, CW_BATCH_RACE));
    CHECK(binding.first == 1 && binding.late_failures == 1 && !binding.batch);
}

TASK_TEST(a_failed_spawn_cancels_the_jobs_and_is_the_result) {
    binding.jobs[0] = fail_when_cancelled;
    binding.jobs[2] = succeed;
    EQUAL(run_batch(3, 0, 0), -ENOMEM);
    CHECK(binding.first == 3 && binding.late_failures == 1 && !binding.batch);
    HAPPENED("0");
}

static int await_batch(void *unused) {
    int status;
    (void)unused;
    CW_PT_BEGIN(&binding.pt);
    CW_PT_AWAIT(&binding.pt, status, run_batch(4, 1, 0));
    CW_PT_EXIT(status);
    CW_PT_END(&binding.pt);
}

TASK_TEST(a_protothread_awaits_a_batch_that_starts_nothing_after_a_failure) {
    binding.jobs[0] = binding.jobs[1] = binding.jobs[3] = succeed;
    binding.jobs[2] = fail_at_once;
    cw_group *group = open_group(0, 0);
    OK(cw_spawn_pt(group, await_batch, NULL));
    EQUAL(cw_group_join(group), -EIO);
    CHECK(binding.first == 2 && !binding.batch);
    HAPPENED("012");
}

TEST(a_batch_needs_a_task) {
    EQUAL(run_batch(0, 0, 0), CW_ENOTASK);
    CHECK(!binding.batch);
}

TASK_TEST(a_misused_batch_gets_a_code) {
    EQUAL(cw_batch_run(NULL, 0, 0, 0, spawn_job, NULL, NULL), CW_EINVAL);
    EQUAL(cw_batch_run(&binding.batch, 0, 0, 0, NULL, NULL, NULL), CW_EINVAL);
    EQUAL(run_batch(1, 0, CW_ISOLATE), CW_EINVAL);
    EQUAL(run_batch(0, 0, CW_BATCH_RACE), CW_EINVAL);
    EQUAL(cw_batch_job_end(NULL, 0, 0), CW_EINVAL);
    OK(run_batch(0, 0, 0));
    CHECK(!binding.batch);
}

static int poll_that_repeats_the_batch(void *unused, cw_waiter *me) {
    (void)unused, (void)me;
    return run_batch(1, 0, 0);
}

static int repeat_the_batch_outside_any_task(void *unused) {
    EQUAL(cw_wait("repeat", poll_that_repeats_the_batch, unused), CW_ENOTASK);
    CHECK(binding.batch);
    return 0;
}

TASK_TEST(a_refused_call_leaves_the_batch_to_its_jobs) {
    binding.jobs[0] = repeat_the_batch_outside_any_task;
    OK(run_batch(1, 0, 0));
    CHECK(!binding.batch);
}

static int leave_a_scope_open(void *unused) {
    cw_scope *scope;
    (void)unused;
    return cw_scope_enter(&scope, CW_FOREVER, 0);
}

static int spawn_job_that_ends_early(void *unused, cw_group *group, size_t index) {
    (void)index;
    return cw_spawn(group, leave_a_scope_open, unused, NULL);
}

TASK_TEST(a_batch_is_over_once_its_group_is_joined) {
    EQUAL(cw_batch_run(&binding.batch, 1, 0, 0, spawn_job_that_ends_early, NULL, NULL), CW_ESCOPE);
    CHECK(!binding.batch);
}
