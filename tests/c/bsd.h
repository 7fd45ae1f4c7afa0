/* What the tests use of Linux, for macOS and FreeBSD. support.h includes it. */
#ifndef BSD_H
#define BSD_H

#include "check.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#define ON_BSD

/* The C library's own function, for a test that replaces it. */
#define SYSTEMS(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

/* No test counts while it has more than these open. */
static inline int open_descriptors(void) {
    int count = 0;
    for (int fd = 0; fd < 16384; fd++)
        count += fcntl(fd, F_GETFD) != -1;
    return count;
}

#ifdef __FreeBSD__
#include <netinet/in.h>
#include <sys/sysctl.h>
#include <sys/user.h>

static inline int own_threads(void) {
    struct kinfo_proc process;
    size_t size = sizeof process;
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, getpid()};
    OK(sysctl(name, 4, &process, &size, NULL, 0));
    return process.ki_numthreads;
}
#else
#include <libproc.h>

static inline int own_threads(void) {
    struct proc_taskinfo task;
    EQUAL(proc_pidinfo(getpid(), PROC_PIDTASKINFO, 0, &task, sizeof task), sizeof task);
    return task.pti_threadnum;
}

static inline int pipe2(int ends[2], int flags) {
    return pipe(ends) || fcntl(ends[0], F_SETFL, flags) || fcntl(ends[1], F_SETFL, flags) ? -1 : 0;
}

/* macOS has no barriers, and only named semaphores. These poll a counter. */
typedef struct {
    unsigned size, arrived;
} pthread_barrier_t;

static inline int pthread_barrier_init(pthread_barrier_t *barrier, void *options, unsigned size) {
    barrier->size = size, barrier->arrived = 0;
    return options != NULL;
}

static inline int pthread_barrier_wait(pthread_barrier_t *barrier) {
    unsigned round = __atomic_fetch_add(&barrier->arrived, 1, __ATOMIC_SEQ_CST) / barrier->size;
    while (__atomic_load_n(&barrier->arrived, __ATOMIC_SEQ_CST) / barrier->size == round)
        usleep(100);
    return 0;
}

static inline int poll_semaphore(sem_t *permits) {
    for (;; usleep(100)) {
        sem_t left = __atomic_load_n(permits, __ATOMIC_SEQ_CST);
        if (left > 0 && __sync_bool_compare_and_swap(permits, left, left - 1))
            return 0;
    }
}

#define sem_init(permits, is_shared, count) (*(permits) = (count), (is_shared))
#define sem_post(permits) (__sync_add_and_fetch(permits, 1) <= 0)
#define sem_wait poll_semaphore
#endif

#endif
