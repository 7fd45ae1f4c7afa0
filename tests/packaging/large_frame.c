/* With only the flags that the package gives, a frame larger than a stack and its guard faults. */
#include <coweave.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Its lowest byte lies past the guard, in the middle of the stack below. */
static void *touch_far_end(cw_coro *self, void *arg) {
    volatile char frame[450 * 1024];
    frame[0] = 1;
    return frame[0] ? arg : self;
}

int main(void) {
    int status = 0;
    if (fork() == 0) {
        const struct rlimit no_core = {0, 0};
        cw_coro *co[3];
        setrlimit(RLIMIT_CORE, &no_core);
        for (int i = 0; i < 3; i++)
            if (cw_coro_create(&co[i], touch_far_end, NULL, NULL) < 0)
                return 1;
        return cw_coro_resume(co[1], NULL, NULL);
    }
    if (wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV)
        return 0;
    fputs("a large frame skipped the guard\n", stderr);
    return 1;
}
