/* Runs the programs of this folder, which are plain POSIX and state their own results.
 *
 * Without IN_TASKS they run on threads, and link no part of coweave. With it they run in the tasks
 * of one thread, so a call that really blocked would hang the program. */
#ifndef HARNESS_H
#define HARNESS_H

#include "../fixtures.h"

struct peer {
    void (*run)(struct peer *);
    int fd;
    const void *data;
    long count;
    void *handle;
};

#ifdef IN_TASKS
#include <coweave/cooperate.h>

static int peer_body(void *peer) {
    ((struct peer *)peer)->run(peer);
    return 0;
}

static int peer_main(void *peer) {
    return cw_cooperate(peer_body, peer);
}

static inline void start(struct peer *peer) {
    cw_task *task;
    OK(cw_task_start(&task, NULL, peer_main, peer, NULL));
    peer->handle = task;
}

static inline void finish(struct peer *peer) {
    int result;
    OK(cw_task_join(peer->handle, &result));
    OK(result);
}

#define RUN_FIRST(peer) OK(cw_run(peer_main, peer))
#else
#include <pthread.h>

static void *peer_main(void *peer) {
    ((struct peer *)peer)->run(peer);
    return NULL;
}

static inline void start(struct peer *peer) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, peer_main, peer));
    peer->handle = (void *)thread;
}

static inline void finish(struct peer *peer) {
    OK(pthread_join((pthread_t)peer->handle, NULL));
}

#define RUN_FIRST(peer) peer_main(peer)
#endif

#define PROGRAM(name)                                                                              \
    static void name##_body(struct peer *);                                                        \
    TEST(name) {                                                                                   \
        struct peer first = {.run = name##_body};                                                  \
        RUN_FIRST(&first);                                                                         \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) struct peer *self)

/* Runs the statement that follows alongside a peer, and then waits for the peer. */
#define WITH_PEER(...)                                                                             \
    for (struct peer peer_ = {__VA_ARGS__}, *once_ = (start(&peer_), &peer_); once_;               \
         finish(&peer_), once_ = NULL)

/* Long enough that the other side is usually waiting by then. No result depends on it. */
static inline void dawdle(void) {
    OK(usleep(5000));
}

/* Writes the text in `data`, in pieces that end at each '|'. */
static inline void writes(struct peer *peer) {
    for (const char *text = peer->data; *text; text += *text == '|') {
        size_t length = strcspn(text, "|");
        dawdle();
        EQUAL(write(peer->fd, text, length), length);
        text += length;
    }
}

static inline void writes_and_closes(struct peer *peer) {
    writes(peer);
    dawdle();
    OK(close(peer->fd));
}

static inline void reads_pattern(struct peer *peer) {
    char buffer[16384];
    dawdle();
    for (long total = 0, count; total < LARGE; total += count) {
        CHECK((count = read(peer->fd, buffer, sizeof buffer)) > 0);
        OK(memcmp(buffer, pattern() + total, count));
    }
}

/* The compiler cannot see the value, so a fortified build checks it at run time. */
static inline size_t opaque(size_t value) {
    volatile size_t copy = value;
    return copy;
}

#endif
