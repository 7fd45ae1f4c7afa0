/* Who is inside cw_cooperate, and who is not. */
#include "support.h"
#include <netdb.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/resource.h>

static int never_runs(void *unused) {
    (void)unused;
    abort();
}

static int says_inside(void *unused) {
    (void)unused;
    return is_inside();
}

static int refused_step(void *unused) {
    EQUAL(cw_cooperate(never_runs, unused), CW_ENOTASK);
    return 0;
}

static void *refused_coroutine(cw_coro *self, void *unused) {
    refused_step(self);
    return unused;
}

TEST(it_needs_a_function_and_a_stackful_task) {
    cw_coro *coro;
    cw_loop *loop;
    EQUAL(cw_cooperate(NULL, NULL), CW_EINVAL);
    refused_step(NULL);
    OK(cw_coro_create(&coro, refused_coroutine, NULL, NULL));
    EQUAL(cw_coro_resume(coro, NULL, NULL), CW_DONE);
    OK(cw_coro_destroy(coro));
    OK(cw_loop_create(&loop) || cw_spawn_pt(NULL, refused_step, NULL) || cw_loop_destroy(loop));
}

static int nests(void *unused) {
    EQUAL(cw_cooperate(says_inside, unused), 1);
    return is_inside();
}

TASK_TEST(a_task_is_inside_from_the_outermost_call_to_its_return) {
    CHECK(!is_inside());
    EQUAL(cw_cooperate(nests, NULL), 1);
    CHECK(!is_inside());
}

static int changes_errno(void *unused) {
    (void)unused;
    EQUAL(errno, EDOM);
    errno = ERANGE;
    return -5;
}

TASK_TEST(the_result_and_errno_pass_through) {
    errno = EDOM;
    EQUAL(cw_cooperate(changes_errno, NULL), -5);
    EQUAL(errno, ERANGE);
}

INSIDE_TEST(a_task_that_it_spawns_is_outside) {
    cw_task *task;
    int result = -1;
    OK(cw_task_start(&task, NULL, says_inside, NULL, NULL) || cw_task_join(task, &result));
    EQUAL(result, 0);
    CHECK(is_inside());
}

/* A real sleep is not refused in a cancelled scope, and gives no other task a turn. */
static int sleeps_for_real(void *unused) {
    int before = turns;
    (void)unused;
    OK(usleep(100));
    EQUAL(turns, before);
    return 0;
}

static void *sleeps_on_a_thread(void *unused) {
    sleeps_for_real(unused);
    return NULL;
}

static void sleeping_hook(void *calls, int code, const char *message) {
    (void)code, (void)message;
    sleeps_for_real(NULL);
    ++*(int *)calls;
}

static int sleeping_poll(void *unused, cw_waiter *waiter) {
    (void)waiter;
    return sleeps_for_real(unused);
}

INSIDE_TEST(hooks_poll_functions_and_other_threads_are_outside) {
    pthread_t thread;
    int calls = 0;
    OK(cw_spawn(NULL, count_turn, NULL, NULL));
    OK(cw_error_hook_set(sleeping_hook, &calls) || cw_error_report(-EIO, "a test"));
    EQUAL(calls, 1);
    OK(cw_wait("a test", sleeping_poll, NULL));
    OK(pthread_create(&thread, NULL, sleeps_on_a_thread, NULL) || pthread_join(thread, NULL));
    OK(cw_pause() || cw_offload(sleeps_for_real, NULL, NULL));
    CHECK(is_inside());
}

static void *yields_whether_inside(cw_coro *self, void *unused) {
    while (cw_coro_yield(self, (void *)(intptr_t)is_inside(), NULL) == 0) {
    }
    return unused;
}

static int resumes(void *coro) {
    void *answer;
    EQUAL(cw_coro_resume(coro, NULL, &answer), CW_YIELDED);
    return (int)(intptr_t)answer;
}

TASK_TEST(a_coroutine_is_inside_when_its_resumer_is) {
    cw_coro *coro;
    OK(cw_coro_create(&coro, yields_whether_inside, NULL, NULL));
    EQUAL(cw_cooperate(resumes, coro), 1);
    EQUAL(resumes(coro), 0);
    OK(cw_coro_destroy(coro));
}

static int tries_to_yield(void *coro) {
    return cw_coro_yield(coro, NULL, NULL);
}

static void *cooperates_and_yields(cw_coro *self, void *unused) {
    EQUAL(cw_cooperate(tries_to_yield, self), CW_ESCOPE);
    return unused;
}

TASK_TEST(a_coroutine_cannot_yield_its_way_out) {
    cw_coro *coro;
    OK(cw_coro_create(&coro, cooperates_and_yields, NULL, NULL));
    EQUAL(cw_coro_resume(coro, NULL, NULL), CW_DONE);
    OK(cw_coro_destroy(coro));
    CHECK(!is_inside());
}

static int leaves_a_scope_open(void *unused) {
    cw_scope *scope;
    (void)unused;
    return cw_scope_enter(&scope, CW_FOREVER, 0);
}

static int misuses_a_scope(void *unused) {
    EQUAL(cw_cooperate(leaves_a_scope_open, unused), CW_ESCOPE);
    CHECK(!is_inside());
    return 0;
}

TEST(a_scope_that_is_left_open_is_reported) {
    EQUAL(cw_run(misuses_a_scope, NULL), CW_ESCOPE);
}

static volatile sig_atomic_t handled;

static void sleeping_handler(int number) {
    sleeps_for_real(NULL);
    handled = number;
}

static void handler_with_info(int number, siginfo_t *info, void *context) {
    CHECK(context && info->si_signo == number);
    sleeping_handler(number);
}

INSIDE_TEST(a_signal_handler_is_outside) {
    struct sigaction action = {.sa_sigaction = handler_with_info,
                               .sa_flags = SA_SIGINFO | SA_NODEFER};
    OK(sigaction(SIGUSR1, &action, NULL));
    signal(SIGUSR2, sleeping_handler);
    OK(cw_spawn(NULL, count_turn, NULL, NULL));
    OK(raise(SIGUSR1));
    EQUAL(handled, SIGUSR1);
    OK(raise(SIGUSR2));
    EQUAL(handled, SIGUSR2);
    OK(cw_pause());
    CHECK(is_inside());
}

TEST(a_program_is_told_its_own_handlers) {
    struct sigaction action = {.sa_sigaction = handler_with_info, .sa_flags = SA_SIGINFO}, old;
    CHECK(signal(SIGUSR1, sleeping_handler) == SIG_DFL);
    OK(sigaction(SIGUSR1, &action, &old));
    CHECK(old.sa_handler == sleeping_handler);
    OK(sigaction(SIGUSR1, &old, &action));
    CHECK(action.sa_sigaction == handler_with_info && action.sa_flags & SA_SIGINFO);
    OK(raise(SIGUSR1));
    EQUAL(handled, SIGUSR1);
    CHECK(signal(SIGUSR1, SIG_IGN) == sleeping_handler);
    OK(sigaction(SIGUSR1, NULL, &old));
    CHECK(old.sa_handler == SIG_IGN);
    FAILS(sigaction(1000, &action, NULL), EINVAL);
}

static sigjmp_buf escape;

static void jumping_handler(int number) {
    siglongjmp(escape, number);
}

static int is_jumped_into(void *unused) {
    (void)unused;
    signal(SIGUSR1, jumping_handler);
    if (!sigsetjmp(escape, 1))
        raise(SIGUSR1);
    return 0;
}

TASK_TEST(a_handler_that_jumps_does_not_affect_a_later_call) {
    OK(cw_cooperate(is_jumped_into, NULL));
    EQUAL(cw_cooperate(says_inside, NULL), 1);
}

static int raises_and_then_writes(void *fd) {
    for (int i = 0; i < 3; i++)
        OK(raise(SIGUSR1) || cw_sleep(MS));
    return write(*(int *)fd, "x", 1) - 1;
}

INSIDE_TEST(a_signal_does_not_cut_a_call_short) {
    struct sigaction action = {.sa_handler = sleeping_handler};
    struct pair pair = tcp_pair();
    char byte;
    OK(sigaction(SIGUSR1, &action, NULL));
    OK(cw_spawn(NULL, raises_and_then_writes, &pair.far, NULL));
    EQUAL(read(pair.near, &byte, 1), 1);
    EQUAL(handled, SIGUSR1);
}

INSIDE_TEST(a_forked_child_is_outside_and_may_enter_again) {
    int status;
    OK(cw_spawn(NULL, count_turn, NULL, NULL));
    pid_t child = fork();
    if (child == 0) {
        sleeps_for_real(NULL);
        OK(cw_pause());
        EQUAL(cw_cooperate(says_inside, NULL), 1);
        CHECK(!is_inside());
        execl("/bin/true", "true", (char *)NULL);
    }
    EQUAL(waitpid(child, &status, 0), child);
    OK(status);
    CHECK(is_inside());
}

static pid_t vforks_a_sleeper(void) {
    pid_t child = vfork();
    if (child == 0)
        _exit(usleep(100));
    return child;
}

INSIDE_TEST(the_child_of_vfork_runs_none_of_its_parents_tasks) {
    int status;
    OK(cw_spawn(NULL, count_turn, NULL, NULL));
    pid_t child = vforks_a_sleeper();
    EQUAL(turns, 0);
    EQUAL(waitpid(child, &status, 0), child);
    OK(status);
    OK(cw_pause());
    CHECK(is_inside());
}

static int grows_the_table(void *arg) {
    int fd = *(int *)arg;
    struct rlimit limit;
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = 2 * FD_SETSIZE;
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    EQUAL(dup2(fd, FD_SETSIZE), FD_SETSIZE);
    EQUAL(write(fd, "x", 1), 1);
    return 0;
}

/* Old programs pass the process's limit, which is more than a set holds. */
INSIDE_TEST(select_keeps_to_its_sets_when_more_descriptors_are_opened_meanwhile) {
    struct pair pair = pipe_to_read();
    fd_set sets[2];
    FD_ZERO(&sets[0]);
    FD_ZERO(&sets[1]);
    FD_SET(pair.near, &sets[0]);
    FD_SET(0, &sets[1]);
    OK(cw_spawn(NULL, grows_the_table, &pair.far, NULL));
    EQUAL(select(2 * FD_SETSIZE, &sets[0], NULL, NULL, NULL), 1);
    CHECK(FD_ISSET(0, &sets[1]));
}

static int writes_pattern(void *stream) {
    OK(cw_write(stream, pattern(), LARGE, NULL));
    return cw_stream_close(stream);
}

static int writes_pattern_inside(void *stream) {
    return cw_cooperate(writes_pattern, stream);
}

static void receives_pattern(cw_stream *from, cw_stream *to) {
    char buffer[1000];
    size_t total = 0, count;
    OK(cw_spawn(NULL, writes_pattern_inside, to, NULL));
    do {
        OK(cw_read(from, buffer, sizeof buffer, &count) ||
           memcmp(buffer, pattern() + total, count));
        total += count;
    } while (count > 0);
    EQUAL(total, LARGE);
    OK(cw_stream_close(from));
}

INSIDE_TEST(the_cores_own_streams_work_inside) {
    cw_stream *from, *to;
    cw_listener *listener;
    OK(cw_pipe_open(&from, &to));
    receives_pattern(from, to);
    OK(cw_tcp_listen(&listener, NULL, 0));
    OK(cw_tcp_connect(&to, "localhost", cw_listener_port(listener)));
    OK(cw_listener_accept(listener, &from) || cw_listener_close(listener));
    receives_pattern(from, to);
    struct pair pair = pipe_to_read();
    OK(cw_stream_adopt(&from, pair.near) || cw_stream_adopt(&to, pair.far));
    receives_pattern(from, to);
}

/* None of these is a wait, so none may give way or be refused, however often it is made. */
INSIDE_TEST(the_cores_own_system_calls_neither_park_nor_fail) {
    const char *const command[] = {"sleep", "100", NULL};
    struct pair quiet = tcp_pair(), errors = pipe_to_read();
    cw_case readable = {.kind = CW_CASE_FD, .fd = quiet.near, .events = CW_READ};
    cw_scope *scope;
    cw_process *process;
    char text[64] = "";
    int standard_error = dup(2);
    OK(cw_spawn(NULL, count_turn, NULL, NULL) || cw_scope_enter(&scope, 0, 0));
    for (int i = 0; i < 300; i++) {
        cw_stream *one, *other;
        size_t index;
        EQUAL(cw_try_select(&readable, 1, 0, &index), CW_EWOULDBLOCK);
        OK(cw_stream_pair(&one, &other) || cw_stream_close(one) || cw_stream_close(other));
    }
    OK(cw_process_spawn(&process, command, NULL) || cw_process_close(process));
    dup2(errors.far, 2);
    cw_error_report(-EIO, "a report");
    dup2(standard_error, 2);
    EQUAL(turns, 0);
    OK(cw_scope_exit(scope));
    CHECK(read(errors.near, text, sizeof text - 1) > 0 && strstr(text, "a report"));
}

static int closes(void *stream) {
    return cw_stream_close(stream);
}

/* The write's own system call must not be taken for the last of the spin. */
INSIDE_TEST(a_wait_of_the_cores_ends_a_spin) {
    for (int spins = 120; spins <= 128; spins++) {
        cw_stream *one, *other;
        OK(cw_stream_pair(&one, &other));
        while (send(cw_stream_fd(one), pattern(), LARGE, MSG_DONTWAIT) > 0) {
        }
        OK(cw_pause() || cw_spawn(NULL, closes, one, NULL));
        for (int i = 0; i < spins; i++)
            OK(poll(NULL, 0, 0));
        EQUAL(cw_write(one, "x", 1, NULL), CW_ECLOSED);
        OK(cw_stream_close(other));
    }
}

static void *blocks_in_read(void *fd) {
    char byte;
    return (void *)read(*(int *)fd, &byte, 1);
}

TEST(a_thread_can_be_cancelled_in_a_replaced_call) {
    struct pair pair = pipe_to_read();
    pthread_t thread;
    void *result = NULL;
    OK(pthread_create(&thread, NULL, blocks_in_read, &pair.near));
    OK(pthread_cancel(thread) || pthread_join(thread, &result));
    CHECK(result == PTHREAD_CANCELED);
}

static int looks_up_another(void *unused) {
    (void)unused;
    return gethostbyname("127.0.0.2") ? 0 : -1;
}

static int looks_up_another_inside(void *unused) {
    return cw_cooperate(looks_up_another, unused);
}

INSIDE_TEST(another_tasks_look_up_does_not_change_a_hostent) {
    struct hostent *entry = gethostbyname("127.0.0.1");
    cw_job other = {looks_up_another_inside, NULL, 0};
    OK(cw_gather(&other, 1, 0));
    OK(memcmp(entry->h_addr_list[0], "\177\0\0\1", 4));
}

static int sleeps_an_hour(void *unused) {
    (void)unused;
    OK(sleep(3600));
    return cw_now() == 3600000 * MS ? 0 : -1;
}

static int sleeps_an_hour_inside(void *unused) {
    return cw_cooperate(sleeps_an_hour, unused);
}

TEST(sleeps_go_by_the_simulated_clock) {
    OK(cw_simulate(sleeps_an_hour_inside, NULL, NULL));
}

static int shared_listener;

static int accepts_many(void *unused) {
    (void)unused;
    for (int i = 0; i < 100; i++)
        OK(close(accept(shared_listener, NULL, NULL)));
    return 0;
}

static int accepts_many_inside(void *unused) {
    return cw_cooperate(accepts_many, unused);
}

INSIDE_TEST(loops_that_share_a_listener_never_see_it_non_blocking) {
    struct sockaddr_in address;
    cw_loop_pool *pool;
    cw_parallel *group;
    shared_listener = tcp_listener(&address, 300);
    OK(cw_loop_pool_create(&pool, 3) || cw_parallel_open(&group, pool, 0, 0));
    for (int i = 0; i < 3; i++)
        OK(cw_parallel_spawn(group, i, accepts_many_inside, NULL, NULL));
    for (int i = 0; i < 300; i++) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        OK(connect_to(fd, &address) || close(fd));
    }
    OK(cw_parallel_join(group) || cw_loop_pool_destroy(pool));
}
