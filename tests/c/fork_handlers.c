/* What a program's own fork handlers may do with the library. */
#include "support.h"

#include <signal.h>

static cw_stream *near, *far;

static void close_the_inherited_stream(void) {
    OK(cw_stream_close(near));
}

static int read_a_byte(void *unused) {
    char byte;
    size_t count;
    (void)unused;
    return cw_read(near, &byte, 1, &count);
}

static int fork_while_a_task_reads(void *unused) {
    int status;
    OK(cw_stream_pair(&near, &far));
    cw_scope *limit = enter_scope(20000 * MILLISECOND, 0);
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, read_a_byte, unused, NULL));
    OK(cw_pause());
    pid_t child = fork();
    if (child == 0)
        raise(SIGKILL); /* At an exit, a leak check would find the loop still open. */
    EQUAL(waitpid(child, &status, 0), child);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    OK(cw_write(far, "x", 1, NULL));
    OK(cw_group_join(group));
    OK(cw_scope_exit(limit));
    OK(cw_stream_close(near));
    return cw_stream_close(far);
}

TEST(a_stream_that_a_childs_handler_closes_still_wakes_the_parent) {
    OK(pthread_atfork(NULL, NULL, close_the_inherited_stream));
    OK(cw_run(fork_while_a_task_reads, NULL));
}
