/* The harness of the C and C++ tests. It supplies main().
 *
 * Each TEST runs in a process of its own under a time limit, so a crash or a hang fails that test
 * alone. With a test's name as its argument, the program runs just that one, without forking;
 * after a second argument, it prints no summary.
 * $CHECK_EXCLUDED may list names to leave out, each between spaces. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h> /* On Windows, both come from tests/windows/posix. */

enum { CHECK_MAX_TESTS = 256, CHECK_SECONDS = 120 };

static struct {
    const char *name;
    void (*run)(void);
} check_tests[CHECK_MAX_TESTS];
static int check_count;

#define TEST(test)                                                                                 \
    static void test(void);                                                                        \
    __attribute__((constructor)) static void test##_register(void) {                               \
        if (check_count == CHECK_MAX_TESTS)                                                        \
            abort();                                                                               \
        check_tests[check_count].name = #test;                                                     \
        check_tests[check_count++].run = test;                                                     \
    }                                                                                              \
    static void test(void)

/* A test whose body is the main task of a loop. It needs <coweave.h>. */
#define TASK_TEST(test)                                                                            \
    static void test##_body(void);                                                                 \
    static int test##_main(void *finished) {                                                       \
        test##_body();                                                                             \
        *(int *)finished = 1;                                                                      \
        return 0;                                                                                  \
    }                                                                                              \
    TEST(test) {                                                                                   \
        int finished = 0;                                                                          \
        OK(cw_run(test##_main, &finished));                                                        \
        CHECK(finished);                                                                           \
    }                                                                                              \
    static void test##_body(void)

#define CHECK(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)
#define EQUAL(actual, expected)                                                                    \
    check_equal((long long)(actual), (long long)(expected), #actual " == " #expected, __FILE__,    \
                __LINE__)
#define OK(call) EQUAL(call, 0)

static inline void check_equal(long long actual, long long expected, const char *text,
                               const char *file, int line) {
    if (actual == expected)
        return;
    fprintf(stderr, "%s:%d: failed: %s (got %lld, expected %lld)\n", file, line, text, actual,
            expected);
    _exit(1);
}

#ifdef _WIN32
static int check_in_child(int index) {
    unsigned status = run_test_in_child(check_tests[index].name, CHECK_SECONDS);
    if (status != 0)
        fprintf(stderr, "FAILED %s (exit status %#x)\n", check_tests[index].name, status);
    return status == 0;
}
#else
static int check_in_child(int index) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(CHECK_SECONDS);
        check_tests[index].run();
        exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) != child)
        return 0;
    if (status != 0)
        fprintf(stderr, "FAILED %s (%s)\n", check_tests[index].name,
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exit status");
    return status == 0;
}
#endif

static int check_is_excluded(int index) {
    char word[256];
    const char *names = getenv("CHECK_EXCLUDED");
    snprintf(word, sizeof word, " %s ", check_tests[index].name);
    return names && strstr(names, word);
}

int main(int argc, char **argv) {
    int passed = 0, failed = 0, excluded = 0;
    for (int i = 0; i < check_count; i++) {
        if (argc < 2 && check_is_excluded(i)) {
            printf("excluded: %s\n", check_tests[i].name);
            fflush(stdout); /* or each later child would print it again */
            excluded++;
        } else if (argc < 2) {
            check_in_child(i) ? passed++ : failed++;
        } else if (strcmp(argv[1], check_tests[i].name) == 0) {
            check_tests[i].run();
            if (argc > 2)
                return 0;
            passed++;
        }
    }
    const char *program = argv[0];
    while (strpbrk(program, "/\\"))
        program = strpbrk(program, "/\\") + 1;
    printf("%s: %d passed, %d failed\n", program, passed, failed);
    return failed || !(passed + excluded);
}

#endif
