/* What the library calls in place of the C library's functions. */
#include "faults.h"
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

/* One that returns -1 when it fails. */
#define PLAIN(name, arguments, ...)                                                                \
    WRAP(int, name, __VA_ARGS__) {                                                                 \
        return fault_in(#name) ? -1 : __real_##name arguments;                                     \
    }

/* Memory */

atomic_long live_blocks, mapped_bytes;
bool lacks_guard_advice;

static bool is_refused(size_t size) {
    return size >= LARGE && fault_in("large allocation");
}

static void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

WRAP(void *, malloc, size_t size) {
    return is_refused(size) ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size) {
    return is_refused(count * size) ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, realloc, void *block, size_t size) {
    return !block ? __wrap_malloc(size) : is_refused(size) ? NULL : __real_realloc(block, size);
}

WRAP(int, posix_memalign, void **block, size_t alignment, size_t size) {
    int error = is_refused(size) ? ENOMEM : __real_posix_memalign(block, alignment, size);
    live_blocks += !error;
    return error;
}

WRAP(char *, strndup, const char *text, size_t length) {
    return is_refused(length) ? NULL : counted(__real_strndup(text, length));
}

WRAP(void, free, void *block) {
    live_blocks -= block != NULL;
    __real_free(block);
}

WRAP(void *, mmap, void *at, size_t size, int access, int flags, int fd, off_t offset) {
    void *start = fault_in("mmap") ? MAP_FAILED : __real_mmap(at, size, access, flags, fd, offset);
    mapped_bytes += start == MAP_FAILED ? 0 : (long)size;
    return start;
}

WRAP(int, munmap, void *start, size_t size) {
    mapped_bytes -= (long)size;
    return __real_munmap(start, size);
}

WRAP(int, madvise, void *start, size_t size, int advice) {
    enum { GUARD_INSTALL = 102 };
    if (advice == GUARD_INSTALL && lacks_guard_advice)
        return errno = EINVAL, -1;
    return fault_in("madvise") ? -1 : __real_madvise(start, size, advice);
}

PLAIN(mprotect, (start, size, access), void *start, size_t size, int access)
PLAIN(mincore, (start, size, flags), void *start, size_t size, unsigned char *flags)

/* Readiness */

static struct {
    int poller;
    struct epoll_event event;
} registrations[4096];

static bool is_tracked(int fd) {
    return fd >= 0 && fd < (int)(sizeof registrations / sizeof *registrations);
}

WRAP(int, epoll_ctl, int poller, int operation, int fd, struct epoll_event *event) {
    if (operation != EPOLL_CTL_DEL && fault_in("epoll_ctl"))
        return -1;
    if (is_tracked(fd)) {
        registrations[fd].poller = poller;
        registrations[fd].event = operation == EPOLL_CTL_DEL ? (struct epoll_event){0} : *event;
    }
    return __real_epoll_ctl(poller, operation, fd, event);
}

/* After a true EAGAIN or short transfer, the kernel reports it when the descriptor is ready again.
 * After a false one it has to be asked to. */
static int fault_on(int fd, const char *call) {
    int error = fault_in(call);
    if ((error == EAGAIN || error == SHORT) && is_tracked(fd) && registrations[fd].event.events) {
        __real_epoll_ctl(registrations[fd].poller, EPOLL_CTL_MOD, fd, &registrations[fd].event);
        errno = EAGAIN;
    }
    return error;
}

PLAIN(epoll_create1, (flags), int flags)
PLAIN(epoll_wait, (fd, events, count, time), int fd, void *events, int count, int time)
PLAIN(timerfd_create, (clock, flags), int clock, int flags)
PLAIN(eventfd, (value, flags), unsigned value, int flags)
PLAIN(poll, (entries, count, time), struct pollfd *entries, nfds_t count, int time)

/* Sockets */

PLAIN(socket, (domain, type, protocol), int domain, int type, int protocol)
PLAIN(socketpair, (domain, type, protocol, fds), int domain, int type, int protocol, int *fds)
PLAIN(bind, (fd, address, size), int fd, const void *address, socklen_t size)
PLAIN(listen, (fd, backlog), int fd, int backlog)
PLAIN(connect, (fd, address, size), int fd, const void *address, socklen_t size)
PLAIN(shutdown, (fd, sides), int fd, int sides)
PLAIN(getsockname, (fd, address, size), int fd, void *address, socklen_t *size)
PLAIN(getpeername, (fd, address, size), int fd, void *address, socklen_t *size)
PLAIN(setsockopt, (fd, level, id, at, size), int fd, int level, int id, void *at, socklen_t size)
PLAIN(getsockopt, (fd, level, id, at, size), int fd, int level, int id, void *at, socklen_t *size)

WRAP(int, accept4, int fd, void *address, socklen_t *size, int flags) {
    return fault_on(fd, "accept4") ? -1 : __real_accept4(fd, address, size, flags);
}

WRAP(int, getaddrinfo, const char *host, const char *port, const void *hints, void *found) {
    return fault_in("getaddrinfo") ? EAI_SYSTEM : __real_getaddrinfo(host, port, hints, found);
}

/* Moving bytes */

/* Whether the call is to be made, perhaps with a smaller `size`. */
static bool may_move(int fd, const char *call, size_t *size) {
    int error = fault_on(fd, call);
    if (error == SHORT)
        *size -= *size / 2;
    return error <= 0;
}

static mode_t type_of(int fd) {
    struct stat64 status;
    return fstat64(fd, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

WRAP(ssize_t, recv, int fd, void *to, size_t size, int flags) {
    return may_move(fd, "recv", &size) ? __real_recv(fd, to, size, flags) : -1;
}

WRAP(ssize_t, send, int fd, const void *from, size_t size, int flags) {
    int type = 0;
    __real_getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    const char *call = type == SOCK_DGRAM ? "sendto" : "send"; /* A datagram is never short. */
    return may_move(fd, call, &size) ? __real_send(fd, from, size, flags) : -1;
}

WRAP(ssize_t, recvmsg, int fd, struct msghdr *message, int flags) {
    return fault_on(fd, "recvmsg") ? -1 : __real_recvmsg(fd, message, flags);
}

WRAP(ssize_t, sendto, int fd, void *from, size_t size, int flags, void *to, socklen_t to_size) {
    return fault_on(fd, "sendto") ? -1 : __real_sendto(fd, from, size, flags, to, to_size);
}

WRAP(ssize_t, sendmsg, int fd, const struct msghdr *message, int flags) {
    int error = fault_on(fd, "sendmsg");
    if (error == SHORT)
        return __real_send(fd, message->msg_iov->iov_base, 1, flags);
    return error ? -1 : __real_sendmsg(fd, message, flags);
}

WRAP(ssize_t, writev, int fd, const struct iovec *parts, int count) {
    int error = fault_on(fd, "writev");
    if (error == SHORT)
        return __real_writev(fd, &(struct iovec){parts->iov_base, 1}, 1);
    return error ? -1 : __real_writev(fd, parts, count);
}

WRAP(ssize_t, read, int fd, void *to, size_t size) {
    mode_t type = type_of(fd);
    const char *call = type == S_IFREG ? "read of a file" : type == S_IFIFO ? "read of a pipe" : "";
    return may_move(fd, call, &size) ? __real_read(fd, to, size) : -1;
}

WRAP(ssize_t, write, int fd, const void *from, size_t size) {
    const char *call = type_of(fd) == S_IFREG ? "write to a file" : "";
    return may_move(fd, call, &size) ? __real_write(fd, from, size) : -1;
}

/* Files, threads and processes */

PLAIN(open, (path, flags, mode), const char *path, int flags, mode_t mode)
PLAIN(pipe2, (fds, flags), int *fds, int flags)
PLAIN(fsync, (fd), int fd)
PLAIN(fstat, (fd, status), int fd, struct stat *status)

WRAP(int, statx, int folder, const char *path, int flags, unsigned mask, struct statx *status) {
    const char *call = flags & AT_SYMLINK_NOFOLLOW ? "lstat" : "fstat";
    return fault_in(call) ? -1 : __real_statx(folder, path, flags, mask, status);
}

WRAP(char *, realpath, const char *path, char *none) {
    return fault_in("realpath") ? NULL : counted(__real_realpath(path, none));
}

WRAP(off64_t, lseek64, int fd, off64_t offset, int whence) {
    return fault_in("lseek64") ? -1 : __real_lseek64(fd, offset, whence);
}

WRAP(int, fcntl, int fd, int command, long argument) {
    return command == F_DUPFD_CLOEXEC && fault_in("dup") ? -1 : __real_fcntl(fd, command, argument);
}

WRAP(long, syscall, long number, long a, long b, long c, long d, long e, long f) {
    if (number == SYS_pidfd_open && fault_in("pidfd_open"))
        return -1;
    if (number == SYS_ppoll && fault_in("poll"))
        return -1;
    return __real_syscall(number, a, b, c, d, e, f);
}

WRAP(int, pthread_create, pthread_t *thread, void *options, void *(*run)(void *), void *arg) {
    int error = fault_in("pthread_create");
    return error ? error : __real_pthread_create(thread, options, run, arg);
}

WRAP(int, posix_spawnp, pid_t *pid, char *name, void *files, void *options, void *argv, void *env) {
    int error = fault_in("posix_spawnp");
    return error ? error : __real_posix_spawnp(pid, name, files, options, argv, env);
}
