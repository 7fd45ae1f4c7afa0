/* Prints what cw_cooperate makes of the way that the program was linked. With an argument, the
 * program gets the function from that library by dlopen. */
#include <coweave/cooperate.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

static int (*cooperate)(cw_task_fn, void *);

static int sleeps(void *unused) {
    (void)unused;
    return puts(usleep(5000000) < 0 ? "in effect" : "ran without effect"), 0;
}

static int main_task(void *unused) {
    cw_scope *scope;
    cw_scope_enter(&scope, 0, 0);
    int status = cooperate(sleeps, unused);
    cw_scope_exit(scope);
    return status < 0 ? printf("%s: %s\n", cw_error_name(status), cw_strerror(status)), 0 : 0;
}

int main(int argc, char **argv) {
#ifdef BY_DLOPEN
    *(void **)&cooperate = dlsym(dlopen(argv[argc - 1], RTLD_NOW | RTLD_GLOBAL), "cw_cooperate");
#else
    (void)argc, (void)argv;
    cooperate = cw_cooperate;
#endif
    return cw_run(main_task, NULL);
}
