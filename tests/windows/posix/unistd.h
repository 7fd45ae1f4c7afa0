/* The part of POSIX that the shared tests use and MinGW lacks. These headers are for the tests
 * alone.
 *
 * A descriptor here is what it is to coweave on Windows: a SOCKET or a HANDLE, or 0, 1 or 2. */
#ifndef POSIX_UNISTD_H
#define POSIX_UNISTD_H

#include_next <unistd.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The C library's functions of these names take descriptors of its own. */
int read(int fd, void *buffer, unsigned size) __asm__("posix_read");
int write(int fd, const void *data, unsigned size) __asm__("posix_write");
int close(int fd) __asm__("posix_close");
int dup(int fd) __asm__("posix_dup");
int dup2(int fd, int standard_stream) __asm__("posix_dup2");
int fileno(FILE *file) __asm__("posix_fileno");

/* It only tells whether the descriptor is open, and whether children inherit it. */
#define F_GETFD 1
#define FD_CLOEXEC 1
int fcntl(int fd, int command);

char *mkdtemp(char *path);

/* The ends are connected sockets, since Windows cannot tell when a pipe is ready. */
#define O_NONBLOCK 0x1000000
int pipe(int ends[2]);
int pipe2(int ends[2], int flags);

/* Two signals that a program may catch and raise, and the one that cw_process_kill also takes. */
#define SIGUSR1 SIGINT
#define SIGUSR2 SIGBREAK
#define SIGKILL 9
#define SIGSTOP 19 /* only to be refused */

static inline int setenv(const char *name, const char *value, int overwrite) {
    return overwrite || !getenv(name) ? _putenv_s(name, value) : 0;
}

static inline int unsetenv(const char *name) {
    return _putenv_s(name, "");
}

static inline int rand_r(unsigned *seed) {
    *seed = *seed * 1103515245 + 12345;
    return (int)(*seed >> 16 & 0x7fff);
}

/* This process's threads; those whose names start so; and its open files, pipes and sockets. */
int own_threads(void);
int threads_named(const char *name);
int open_descriptors(void);

/* Starts this program again to run one test, and returns its exit status. */
unsigned run_test_in_child(const char *name, int seconds);

/* Fails the test. One that calls a function below still compiles, and must be listed as excluded.
 */
int windows_lacks(const char *function);

static inline pid_t fork(void) {
    return windows_lacks("fork");
}

static inline int kill(pid_t process, int number) {
    return process == getpid() ? raise(number) : windows_lacks("kill");
}

static inline unsigned alarm(unsigned seconds) {
    return windows_lacks("alarm");
}

#ifdef __cplusplus
}
#endif

#endif
