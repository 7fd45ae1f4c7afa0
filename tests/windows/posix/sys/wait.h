/* Lets a test that waits for a forked child compile. See ../unistd.h. */
#ifndef POSIX_SYS_WAIT_H
#define POSIX_SYS_WAIT_H

#include <unistd.h>

#define WIFEXITED(status) ((void)(status), windows_lacks("WIFEXITED"))
#define WEXITSTATUS(status) ((void)(status), windows_lacks("WEXITSTATUS"))
#define WIFSIGNALED(status) ((void)(status), windows_lacks("WIFSIGNALED"))
#define WTERMSIG(status) ((void)(status), windows_lacks("WTERMSIG"))

static inline pid_t waitpid(pid_t child, int *status, int flags) {
    return *status = windows_lacks("waitpid");
}

static inline pid_t wait(int *status) {
    return *status = windows_lacks("wait");
}

#endif
