/* The limits of docs/limits.md: what is at one works, and what is past it is refused. */
#include "support.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>

enum { DEEP = 2000 };
static const cw_options small = {.size = sizeof small, .stack_size = 64 * 1024};

/* It lasts until the next call. */
static char *repeated(char letter, size_t length) {
    static char text[100000];
    CHECK(length < sizeof text);
    memset(text, letter, length);
    text[length] = 0;
    return text;
}

static void *return_at_once(cw_coro *self, void *arg) {
    (void)self;
    return arg;
}

TEST(a_stack_may_have_the_largest_size_and_no_more) {
    cw_options options = {.size = sizeof options, .stack_size = CW_STACK_MAX + 1};
    cw_coro *co;
    EQUAL(cw_coro_create(&co, return_at_once, NULL, &options), CW_EINVAL);
    options.stack_size--;
    OK(cw_coro_create(&co, return_at_once, NULL, &options));
    EQUAL(cw_coro_resume(co, NULL, NULL), CW_DONE);
    OK(cw_coro_destroy(co));
}

TEST(a_long_name_is_cut) {
    cw_options options = {.size = sizeof options, .name = repeated('n', 1000)};
    cw_coro *co;
    OK(cw_coro_create(&co, return_at_once, NULL, &options));
    EQUAL(strlen(cw_coro_name(co)), 31);
    OK(cw_coro_destroy(co));
}

static void measure_report(void *length, int code, const char *message) {
    (void)code;
    *(size_t *)length = strlen(message);
}

TEST(a_long_report_is_cut) {
    size_t length = 0;
    OK(cw_error_hook_set(measure_report, &length));
    OK(cw_error_report(-1, repeated('r', 16385)));
    EQUAL(length, 16384);
}

TEST(a_long_host_name_is_refused_outside_a_task) {
    cw_listener *listener;
    EQUAL(cw_tcp_listen(&listener, repeated('h', 256), 0), -ENAMETOOLONG);
}

#ifdef _WIN32
enum { LONGEST_PATH = 3 * 32767 }; /* Each UTF-16 unit may take three bytes. */
#else
enum { LONGEST_PATH = PATH_MAX - 1 };
#endif

TASK_TEST(long_host_names_and_paths_are_refused_without_a_worker) {
    int threads = own_threads();
    cw_address address;
    cw_stream *stream;
    size_t count;
    EQUAL(cw_host_resolve(repeated('h', 256), 1, &address, 1, &count), -ENAMETOOLONG);
    EQUAL(cw_tcp_connect(&stream, repeated('h', 256), 1), -ENAMETOOLONG);
    EQUAL(cw_file_open(&stream, repeated('/', LONGEST_PATH + 1), O_RDONLY, 0), -ENAMETOOLONG);
    EQUAL(own_threads(), threads);
#ifndef _WIN32 /* where two slashes begin a server's name */
    EQUAL(cw_file_open(&stream, repeated('/', LONGEST_PATH), O_RDONLY, 0), -EISDIR);
#endif
}

static int nest_scopes(void *arg) {
    enum { SCOPES = 100000 };
    static cw_scope *scopes[SCOPES];
    (void)arg;
    for (int i = 0; i < SCOPES; i++)
        scopes[i] = enter_scope(CW_FOREVER, 0);
    OK(cw_scope_cancel(scopes[0]));
    EQUAL(cw_sleep(HOUR), CW_ECANCELED);
    for (int i = SCOPES; i-- > 0;)
        EQUAL(cw_scope_exit(scopes[i]), CW_ECANCELED);
    return 0;
}

TASK_TEST(scopes_nest_deeper_than_a_stack_could_recurse) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, nest_scopes, NULL, &small));
    OK(cw_group_join(group));
}

static int depth;

static int nest_groups(void *outermost) {
    if (++depth == DEEP) {
        OK(cw_group_cancel(outermost));
        return cw_sleep(HOUR);
    }
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, nest_groups, outermost, &small));
    EQUAL(cw_group_join(group), CW_ECANCELED);
    return 0;
}

TASK_TEST(cancellation_reaches_the_bottom_of_nested_groups) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, nest_groups, group, &small));
    OK(cw_group_join(group));
    EQUAL(depth, DEEP);
}

static void *nest_coroutines(cw_coro *self, void *arg) {
    cw_coro *inner = NULL;
    if (++depth == DEEP) {
        OK(cw_sleep(1));
    } else {
        OK(cw_coro_create(&inner, nest_coroutines, arg, &small));
        EQUAL(cw_coro_resume(inner, NULL, NULL), CW_YIELDED);
    }
    if (self)
        EQUAL(cw_coro_yield(self, NULL, NULL), CW_ECANCELED);
    if (inner)
        OK(cw_coro_destroy(inner));
    depth--;
    return arg;
}

TASK_TEST(deeply_nested_coroutines_wait_and_are_destroyed) {
    nest_coroutines(NULL, NULL);
    EQUAL(depth, 0);
}
