/* The manual's example. */
#include <coweave/cooperate.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* It knows nothing of coweave. */
static int old_code(void *seconds) {
    return usleep(*(double *)seconds * 1e6) == 0 ? 0 : -errno;
}

static int job(void *seconds) {
    int status = cw_cooperate(old_code, seconds);
    return status == -ECANCELED ? CW_ECANCELED : status;
}

static int main_task(void *unused) {
    double quick = 0.01, slow = 3600;
    cw_scope *scope;
    cw_group *group;
    (void)unused;
    cw_scope_enter(&scope, 200000000, 0);
    cw_group_open(&group, 0, 0);
    for (int i = 0; i < 1000; i++)
        cw_spawn(group, job, i == 0 ? &slow : &quick, NULL);
    cw_group_join(group);
    return cw_scope_exit(scope); /* The slow one was stopped after 0.2 s. */
}

int main(void) {
    int status = cw_run(main_task, NULL);
    puts(cw_strerror(status));
    return status != CW_ETIMEDOUT;
}
