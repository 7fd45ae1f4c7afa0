/* What several C tests need. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include "check.h"
#include <coweave.h>
#include <dirent.h>
#include <pthread.h>

#define MILLISECOND INT64_C(1000000)
#define HOUR (3600000 * MILLISECOND)

static inline int set_short_timeout(void *scope) {
    return cw_scope_set_timeout((cw_scope *)scope, 2 * MILLISECOND);
}

/* Runs `call` in a scope whose deadline passes while it waits, and checks that it was cut short.
 * Another task moves the deadline up, so that on a slow machine it cannot pass before the wait. */
#define TIMES_OUT(call)                                                                            \
    do {                                                                                           \
        cw_scope *limit;                                                                           \
        OK(cw_scope_enter(&limit, HOUR, 0));                                                       \
        OK(cw_spawn_pt(NULL, set_short_timeout, limit));                                           \
        EQUAL(call, CW_ECANCELED);                                                                 \
        EQUAL(cw_scope_exit(limit), CW_ETIMEDOUT);                                                 \
    } while (0)

static inline cw_group *open_group(size_t limit, uint32_t flags) {
    cw_group *group;
    OK(cw_group_open(&group, limit, flags));
    return group;
}

static inline cw_scope *enter_scope(int64_t timeout, uint32_t flags) {
    cw_scope *scope;
    OK(cw_scope_enter(&scope, timeout, flags));
    return scope;
}

static inline cw_chan *int_channel(size_t capacity) {
    cw_chan *chan;
    OK(cw_chan_create(&chan, sizeof(int), capacity));
    return chan;
}

static inline void on_another_thread(void *(*run)(void *), void *arg) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, run, arg));
    OK(pthread_join(thread, NULL));
}

/* Two ends of a TCP connection on loopback. */
static inline void connect_pair(cw_stream **near, cw_stream **far) {
    cw_listener *listener;
    OK(cw_tcp_listen(&listener, "127.0.0.1", 0));
    OK(cw_tcp_connect(near, "127.0.0.1", (uint16_t)cw_listener_port(listener)));
    OK(cw_listener_accept(listener, far));
    OK(cw_listener_close(listener));
}

static inline int count_entries(const char *path) {
    int count = -2; /* "." and ".." */
    DIR *folder = opendir(path);
    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

#if defined(__APPLE__) || defined(__FreeBSD__)
#include "bsd.h"
#elif !defined(_WIN32) /* which has these in tests/windows/posix */
/* An emulator has threads of its own, which are there before main. */
static int foreign_threads;
__attribute__((constructor)) static void count_foreign_threads(void) {
    foreign_threads = count_entries("/proc/self/task") - 1;
}

static inline int own_threads(void) {
    return count_entries("/proc/self/task") - foreign_threads;
}

static inline int open_descriptors(void) {
    return count_entries("/proc/self/fd");
}
#endif

/* The order in which things happened, as letters. */
static char events[256];

static inline void note(char event) {
    size_t length = strlen(events);
    CHECK(length + 1 < sizeof events);
    events[length] = event;
}

#define HAPPENED(expected) check_equal(strcmp(events, expected), 0, events, __FILE__, __LINE__)

/* What the error hook has received since `catch_reports`. */
static struct {
    int count, code;
    char message[512];
} reports;

static inline void keep_report(void *context, int code, const char *message) {
    (void)context;
    reports.count++;
    reports.code = code;
    snprintf(reports.message, sizeof reports.message, "%s", message);
}

static inline void catch_reports(void) {
    OK(cw_error_hook_set(keep_report, NULL));
}

#endif
