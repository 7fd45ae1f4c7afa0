#include "streams.h"
#ifndef ON_BSD
#include <sys/syscall.h>
#endif

#define PIPE(end)                                                                                  \
    { .mode = CW_STDIO_PIPE, .stream = (end) }

static cw_stream *input, *output, *errors;
static const cw_process_options both_pipes = {.input = PIPE(&input), .output = PIPE(&output)};

static cw_process *shell(const char *script, const cw_process_options *options) {
    cw_process *child;
    OK(cw_process_spawn(&child, (const char *[]){"sh", "-c", script, NULL}, options));
    return child;
}

static int wait_for_exit(waiter *w) {
    return cw_process_wait(w->pointer, &w->number, NULL);
}

/* Waits for the child, closes it, and returns its exit code. */
static int finish(cw_process *child) {
    int code;
    OK(cw_process_wait(child, &code, NULL));
    OK(cw_process_close(child));
    return code;
}

/* It does not reap, and a zombie counts as a child. Closing may leave the last of it to a thread.
 */
static void await_no_children(void) {
    while (waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
        OK(cw_sleep(MILLISECOND));
    EQUAL(errno, ECHILD);
}

TASK_TEST(a_child_has_three_pipes_and_an_exit_code) {
    int descriptors = open_descriptors();
    cw_process_options options = both_pipes;
    options.error = (cw_stdio)PIPE(&errors);
    cw_process *child = shell("cat; echo $$ >&2; exit 7", &options);
    char id[16];
    snprintf(id, sizeof id, "%d", cw_process_id(child));
    send_text(input, "through\n");
    NEXT_LINE(output, "through");
    OK(cw_stream_shutdown(input, CW_WRITE));
    AT_END(output);
    EQUAL(finish(child), 7);
    NEXT_LINE(errors, id);
    close_both(input, output);
    OK(cw_stream_close(errors));
    await_no_children();
    EQUAL(open_descriptors(), descriptors);
}

WAIT_TEST(a_cancelled_wait_leaves_the_child_and_every_waiter_gets_the_status) {
    cw_process *child = shell("read code; exit $code", &both_pipes);
    waiter first = {.wait = wait_for_exit, .pointer = child, .name = 'a'}, second = first;
    second.name = 'b';
    cancel_parked(&(waiter){.wait = wait_for_exit, .pointer = child});
    cw_group *group = open_group(0, 0);
    start_waiter(group, &first);
    start_waiter(group, &second);
    send_text(input, "3\n");
    OK(cw_group_join(group));
    HAPPENED("ab");
    CHECK(first.number == 3 && second.number == 3);
    OK(cw_process_kill(child, SIGTERM));
    EQUAL(finish(child), 3);
    close_both(input, output);
}

WAIT_TEST(closing_kills_and_reaps_even_in_a_cancelled_task) {
    waiter w = {.wait = wait_for_exit, .pointer = shell("trap '' TERM; read line", &both_pipes)};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    cw_scope *expired = enter_scope(0, 0);
    EQUAL(cw_process_wait(w.pointer, NULL, NULL), CW_ECANCELED);
    OK(cw_process_close(w.pointer));
    EQUAL(cw_scope_exit(expired), CW_ETIMEDOUT);
    OK(cw_group_join(group));
    EQUAL(w.status, CW_ECLOSED);
    await_no_children();
    close_both(input, output);
}

/* As for a child that has become another user's. */
static int killing_is_refused;

int kill(pid_t target, int number) {
    errno = EPERM;
#ifdef ON_BSD
    return killing_is_refused ? -1 : SYSTEMS(kill)(target, number);
#else
    return killing_is_refused ? -1 : (int)syscall(SYS_kill, target, number);
#endif
}

TASK_TEST(a_child_that_cannot_be_killed_holds_no_one_up_and_is_reaped_later) {
    cw_process *child = shell("cat", &both_pipes);
    killing_is_refused = 1;
    EQUAL(cw_process_kill(child, SIGTERM), -EPERM);
    OK(cw_process_close(child));
    send_text(input, "alive\n");
    NEXT_LINE(output, "alive");
    close_both(input, output);
    await_no_children();
}

TASK_TEST(a_child_has_no_signal_blocked_or_ignored) {
    int numbers[] = {SIGPIPE, SIGUSR1, SIGTERM}, code, number;
    cw_signals *caught;
    sigset_t blocked;
    signal(SIGPIPE, SIG_IGN);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    OK(sigprocmask(SIG_BLOCK, &blocked, NULL));
    OK(cw_signals_open(&caught, &numbers[2], 1));
    for (int i = 0; i < 3; i++) {
        cw_process *child; /* Not a shell, which would clear the mask itself. */
        OK(cw_process_spawn(&child, (const char *[]){"cat", NULL}, &both_pipes));
        send_text(input, "running\n");
        NEXT_LINE(output, "running");
        OK(cw_process_kill(child, numbers[i]));
        close_both(input, output);
        OK(cw_process_wait(child, &code, &number));
        CHECK(number == numbers[i] && code == 128 + number);
        OK(cw_process_close(child));
    }
    OK(cw_signals_close(caught));
}

TASK_TEST(closing_a_group_ends_what_the_child_left_running) {
    cw_process_options options = both_pipes;
    options.flags = CW_PROCESS_OWN_GROUP;
    OK(finish(shell("exec 3<&0; (read line <&3) &", &options)));
    AT_END(output);
    await_no_children();
    close_both(input, output);
}

TASK_TEST(the_directory_environment_and_redirections_are_the_ones_asked_for) {
    setenv("PARENTS", "leaked", 1);
    cw_process_options options = {.size = sizeof options,
                                  .directory = "/dev",
                                  .environment = (const char *[]){"GIVEN=a b", NULL},
                                  .input.mode = CW_STDIO_NULL,
                                  .output = PIPE(&output),
                                  .error.mode = CW_STDIO_OUTPUT};
    OK(finish(shell("read line || echo \"$PWD:$GIVEN:$PARENTS\" >&2", &options)));
    NEXT_LINE(output, "/dev:a b:");
    OK(cw_stream_close(output));
}

TASK_TEST(one_childs_pipe_feeds_another_as_a_blocking_one) {
    cw_process *source = shell("cat", &both_pipes);
    cw_stream *middle = output;
    cw_process *filter =
        shell("grep flags /proc/self/fdinfo/0; tr a-z A-Z",
              &(cw_process_options){.input = {.mode = CW_STDIO_FD, .fd = cw_stream_fd(middle)},
                                    .output = PIPE(&output)});
    unsigned flags;
    OK(cw_read_line(output, last_line, sizeof last_line, NULL));
    CHECK(sscanf(last_line, "flags: %o", &flags) == 1 && !(flags & O_NONBLOCK));
    send_text(input, "loud\n");
    close_both(input, middle);
    NEXT_LINE(output, "LOUD");
    OK(finish(source) | finish(filter));
    OK(cw_stream_close(output));
}

TASK_TEST(pipes_work_when_the_parent_has_no_standard_input) {
    OK(close(STDIN_FILENO));
    cw_process *child = shell("cat", &both_pipes);
    send_text(input, "still\n");
    NEXT_LINE(output, "still");
    close_both(input, output);
    OK(finish(child));
}

TASK_TEST(a_child_that_the_host_has_reaped_is_an_error_not_a_hang) {
    cw_process *child = shell("true", NULL);
    EQUAL(wait(NULL), cw_process_id(child));
    EQUAL(cw_process_wait(child, NULL, NULL), -ECHILD);
    OK(cw_process_close(child));
}

static void *misuse(void *child) {
    EQUAL(cw_process_close(child), CW_ETHREAD);
    return NULL;
}

TASK_TEST(bad_arguments_are_refused_and_start_nothing) {
    int descriptors = open_descriptors();
    const char *argv[] = {"true", NULL};
    cw_process *child;
    cw_process_options bad[] = {{.size = 1},
                                {.flags = 2},
                                {.input.mode = 99},
                                {.input.mode = CW_STDIO_PIPE},
                                {.input.stream = &input},
                                {.input = PIPE(&input), .output.mode = CW_STDIO_OUTPUT}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        EQUAL(cw_process_spawn(&child, argv, &bad[i]), CW_EINVAL);
    EQUAL(cw_process_spawn(NULL, argv, NULL), CW_EINVAL);
    EQUAL(cw_process_spawn(&child, NULL, NULL), CW_EINVAL);
    EQUAL(cw_process_spawn(&child, argv + 1, NULL), CW_EINVAL);
    EQUAL(wait(NULL), -1);
    EQUAL(open_descriptors(), descriptors);

    OK(cw_process_spawn(&child, argv, NULL));
    EQUAL(cw_process_kill(child, -1), CW_EINVAL);
    on_another_thread(misuse, child);
    OK(finish(child));
}

TEST(a_missing_directory_can_be_told_from_a_missing_program) {
    const char *directories[] = {"/no/such/folder", "", "/dev/null"};
    int errors[] = {-ENOENT, -ENOENT, -ENOTDIR};
    cw_process *none;
    for (int i = 0; i < 3; i++) {
        cw_process_options options = {.directory = directories[i]};
        EQUAL(cw_process_spawn(&none, (const char *[]){"true", NULL}, &options), errors[i]);
        EQUAL(cw_process_directory_check(directories[i]), errors[i]);
    }
    cw_process_options options = {.directory = "/"};
    EQUAL(cw_process_spawn(&none, (const char *[]){"/no/such/program", NULL}, &options), -ENOENT);
    OK(cw_process_directory_check("/"));
    EQUAL(cw_process_directory_check(NULL), CW_EINVAL);
}
