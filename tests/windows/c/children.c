/* Child processes. */
#include "../../c/streams.h"
#include <windows.h>

#define PIPE(end)                                                                                  \
    { .mode = CW_STDIO_PIPE, .stream = (end) }
#define START(options, ...) start(options, (const char *[]){__VA_ARGS__, NULL})

static cw_stream *input, *output, *errors;
static const cw_process_options both_pipes = {.input = PIPE(&input), .output = PIPE(&output)};

static cw_process *start(const cw_process_options *options, const char **argv) {
    cw_process *child;
    OK(cw_process_spawn(&child, argv, options));
    return child;
}

/* Waits for the child, closes it, and returns its exit code. */
static int finish(cw_process *child) {
    int code;
    OK(cw_process_wait(child, &code, NULL));
    OK(cw_process_close(child));
    return code;
}

static int wait_for_exit(waiter *w) {
    return cw_process_wait(w->pointer, &w->number, NULL);
}

enum { BIG = 1 << 20 };
static char *big;

static int feed(void *unused) {
    (void)unused;
    OK(cw_write(input, big, BIG, NULL));
    return cw_stream_shutdown(input, CW_WRITE);
}

TASK_TEST(a_megabyte_goes_through_a_child_and_shutting_its_input_ends_it) {
    cw_process *child = START(&both_pipes, "cat");
    cw_group *group = open_group(0, 0);
    big = patterned(BIG);
    OK(cw_spawn(group, feed, NULL, NULL));
    EQUAL(read_matching(output, big, BIG), BIG);
    OK(cw_group_join(group));
    OK(finish(child));
    close_both(input, output);
}

TASK_TEST(arguments_arrive_as_they_were_given) {
    const char *argv[] = {"helper",
                          "echo",
                          "",
                          "a b",
                          "\"",
                          "a\\\"b",
                          "dir\\",
                          "a b\\",
                          "%PATH%",
                          "&& ^ |",
                          "caf\u00e9 \U0001F600",
                          "\ttab",
                          NULL};
    cw_process *child = start(&both_pipes, argv);
    for (const char **word = argv + 2; *word; word++)
        NEXT_LINE(output, *word);
    AT_END(output);
    OK(finish(child));
    close_both(input, output);
}

TASK_TEST(a_batch_file_does_not_take_an_argument_for_a_command) {
    char path[80];
    cw_stream *script;
    cw_process *none;
    scratch();
    snprintf(path, sizeof path, "%s/show.bat", scratch_folder);
    OK(cw_file_open(&script, path, O_WRONLY | O_CREAT, 0600));
    send_text(script, "@echo %1\r\n");
    OK(cw_stream_close(script));
    OK(finish(START(&both_pipes, path, "a&echo injected")));
    NEXT_LINE(output, "\"a&echo injected\"");
    AT_END(output);
    EQUAL(cw_process_spawn(&none, (const char *[]){path, "a\necho b", NULL}, NULL), CW_EINVAL);
    OK(cw_path_remove(path));
    close_both(input, output);
}

TASK_TEST(the_directory_environment_and_redirections_are_the_ones_asked_for) {
    char folder[MAX_PATH], id[16];
    GetModuleFileNameA(NULL, folder, sizeof folder);
    *strrchr(folder, '\\') = 0;
    OK(setenv("PARENTS", "leaked", 1));
    cw_process_options options = {.directory = folder,
                                  .environment = (const char *[]){"GIVEN=a=\u00e9", NULL},
                                  .input.mode = CW_STDIO_NULL,
                                  .output = PIPE(&output),
                                  .error.mode = CW_STDIO_OUTPUT};
    cw_process *child = START(&options, "./helper", "describe", "GIVEN", "PARENTS");
    snprintf(id, sizeof id, "%d", cw_process_id(child));
    NEXT_LINE(output, id);
    NEXT_LINE(output, folder);
    NEXT_LINE(output, "a=\u00e9");
    NEXT_LINE(output, "unset");
    OK(finish(child));
    OK(cw_stream_close(output));
}

WAIT_TEST(a_cancelled_wait_leaves_the_child_and_every_waiter_gets_the_status) {
    cw_process *child = START(&both_pipes, "helper", "exit");
    waiter first = {.wait = wait_for_exit, .pointer = child, .name = 'a'}, second = first;
    second.name = 'b';
    cancel_parked(&(waiter){.wait = wait_for_exit, .pointer = child});
    cw_group *group = open_group(0, 0);
    start_waiter(group, &first);
    start_waiter(group, &second);
    send_text(input, "259\n"); /* Windows reports this code for a process that still runs, too. */
    OK(cw_group_join(group));
    HAPPENED("ab");
    CHECK(first.number == 259 && second.number == 259);
    OK(cw_process_kill(child, SIGTERM));
    EQUAL(finish(child), 259);
    close_both(input, output);
}

TASK_TEST(kill_ends_a_child_and_the_wait_names_the_signal) {
    for (int i = 0; i < 2; i++) {
        int sent = i ? SIGKILL : SIGTERM, code, number;
        cw_process *child = START(&both_pipes, "helper", "sleep");
        NEXT_LINE(output, "asleep");
        OK(cw_process_kill(child, 0));
        OK(cw_process_kill(child, sent));
        OK(cw_process_wait(child, &code, &number));
        CHECK(number == sent && code == 128 + sent);
        OK(cw_process_close(child));
        close_both(input, output);
    }
}

WAIT_TEST(closing_kills_even_in_a_cancelled_task) {
    waiter w = {.wait = wait_for_exit, .pointer = START(&both_pipes, "helper", "sleep")};
    cw_group *group = open_group(0, 0);
    NEXT_LINE(output, "asleep");
    start_waiter(group, &w);
    cw_scope *expired = enter_scope(0, 0);
    EQUAL(cw_process_wait(w.pointer, NULL, NULL), CW_ECANCELED);
    OK(cw_process_close(w.pointer));
    EQUAL(cw_scope_exit(expired), CW_ETIMEDOUT);
    OK(cw_group_join(group));
    EQUAL(w.status, CW_ECLOSED);
    AT_END(output);
    close_both(input, output);
}

TASK_TEST(closing_a_group_ends_what_the_child_left_running) {
    cw_process_options options = both_pipes;
    options.flags = CW_PROCESS_OWN_GROUP;
    cw_process *child = START(&options, "helper", "orphan");
    NEXT_LINE(output, "asleep");
    OK(finish(child));
    AT_END(output);
    close_both(input, output);
}

TASK_TEST(a_detached_child_runs_on) {
    cw_process_options options = both_pipes;
    options.flags = CW_PROCESS_OWN_GROUP;
    OK(cw_process_detach(START(&options, "cat")));
    send_text(input, "alive\n");
    NEXT_LINE(output, "alive");
    OK(cw_stream_close(input));
    AT_END(output);
    OK(cw_stream_close(output));
}

TASK_TEST(one_childs_pipe_feeds_another_and_a_file_goes_on_from_its_position) {
    cw_stream *file;
    OK(cw_file_open(&file, scratch(), O_RDWR | O_CREAT, 0600));
    OK(cw_file_write_at(file, "mine\ntheirs\n", 12, 0, NULL));
    NEXT_LINE(file, "mine");
    cw_process_options options = {.input = {.mode = CW_STDIO_FD, .fd = cw_stream_fd(file)},
                                  .output = PIPE(&input)};
    cw_process *source = START(&options, "cat");
    options = (cw_process_options){.input = {.mode = CW_STDIO_FD, .fd = cw_stream_fd(input)},
                                   .output = PIPE(&output),
                                   .error = PIPE(&errors)};
    cw_process *filter = START(&options, "cat");
    close_both(file, input);
    NEXT_LINE(output, "theirs");
    AT_END(output);
    AT_END(errors);
    OK(finish(source) | finish(filter));
    close_both(output, errors);
}

TASK_TEST(a_writer_that_a_child_has_been_given_is_the_childs_alone) {
    cw_stream *writer;
    cw_process *none;
    OK(cw_pipe_open(&output, &writer));
    cw_process_options options = {.output = {.mode = CW_STDIO_FD, .fd = cw_stream_fd(writer)}};
    EQUAL(cw_process_spawn(&none, (const char *[]){"no-such-program", NULL}, &options), -ENOENT);
    send_text(writer, "parent\n");
    cw_process *child = START(&options, "helper", "echo", "child");
    EQUAL(cw_write(writer, "late\n", 5, NULL), -EOPNOTSUPP);
    OK(cw_stream_close(writer));
    NEXT_LINE(output, "parent");
    NEXT_LINE(output, "child");
    AT_END(output);
    OK(finish(child));
    OK(cw_stream_close(output));
}

TASK_TEST(a_standard_handle_that_is_not_inheritable_goes_only_to_a_child_that_is_to_have_it) {
    HANDLE ends[2], original = GetStdHandle(STD_OUTPUT_HANDLE);
    CHECK(CreatePipe(&ends[0], &ends[1], NULL, 0) && SetStdHandle(STD_OUTPUT_HANDLE, ends[1]));
    cw_process_options silent = {.output.mode = CW_STDIO_NULL};
    cw_process *sleeper = START(&silent, "helper", "sleep");
    OK(finish(START(NULL, "helper", "echo", "heard")));
    CHECK(SetStdHandle(STD_OUTPUT_HANDLE, original) && CloseHandle(ends[1]));
    OK(cw_stream_adopt(&output, (int)(intptr_t)ends[0]));
    NEXT_LINE(output, "heard");
    AT_END(output);
    OK(cw_process_close(sleeper) | cw_stream_close(output));
}

TEST(a_failure_to_start_names_its_cause_and_leaves_no_handle) {
    const char *directories[] = {"/no/such/folder", "", "Cargo.toml", "caf\xe9"};
    int causes[] = {-ENOENT, -ENOENT, -ENOTDIR, -EILSEQ}, descriptors = open_descriptors();
    cw_process *none;
    for (int i = 0; i < 4; i++) {
        cw_process_options options = {.directory = directories[i], .input = PIPE(&input)};
        EQUAL(cw_process_spawn(&none, (const char *[]){"true", NULL}, &options), causes[i]);
        EQUAL(cw_process_directory_check(directories[i]), causes[i]);
    }
    EQUAL(cw_process_spawn(&none, (const char *[]){"no-such-program", NULL}, NULL), -ENOENT);
    EQUAL(cw_process_spawn(&none, (const char *[]){"true", "caf\xe9", NULL}, NULL), -EILSEQ);
    cw_process_options options = {.environment = (const char *[]){"NO_VALUE", NULL}};
    EQUAL(cw_process_spawn(&none, (const char *[]){"true", NULL}, &options), CW_EINVAL);
    EQUAL(open_descriptors(), descriptors);
}
