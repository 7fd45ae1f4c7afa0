/* What a replaced call costs outside cw_cooperate, beside the C library's own in the same process.
 * Each line has the two in nanoseconds, from the fastest of many short batches, and the case. */
#include <coweave/cooperate.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct functions {
    ssize_t (*read)(int, void *, size_t);
    int (*lock)(pthread_mutex_t *), (*unlock)(pthread_mutex_t *);
};

enum { BATCH = 1000, BATCHES = 1000 };

static struct functions own, replaced;

/* The cheapest system call there is: the kernel refuses it at once. */
static void reads(const struct functions *with) {
    for (int i = 0; i < BATCH; i++)
        with->read(-1, NULL, 0);
}

static void locks(const struct functions *with) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int i = 0; i < BATCH / 2; i++)
        with->lock(&mutex), with->unlock(&mutex);
}

static void compare(const char *name, void (*batch)(const struct functions *)) {
    int64_t best[2] = {CW_FOREVER, CW_FOREVER};
    for (int i = 0; i < 2 * BATCHES; i++) {
        int64_t start = cw_now();
        batch(i % 2 ? &own : &replaced);
        int64_t time = cw_now() - start;
        best[i % 2] = time < best[i % 2] ? time : best[i % 2];
    }
    printf("%f %f %s\n", (double)best[0] / BATCH, (double)best[1] / BATCH, name);
}

static int sleeps(void *unused) {
    (void)unused;
    return sleep(3600), 0;
}

static int stays_inside(void *unused) {
    return cw_cooperate(sleeps, unused);
}

static int main_task(void *unused) {
    compare("`read` outside", reads);
    compare("a mutex's lock or unlock", locks);
    if (cw_spawn(NULL, stays_inside, unused, NULL) || cw_pause())
        return 1;
    compare("`read` outside, while another task is inside", reads);
    return 0;
}

static struct functions find(void *handle) {
    struct functions found;
    *(void **)&found.read = dlsym(handle, "read");
    *(void **)&found.lock = dlsym(handle, "pthread_mutex_lock");
    *(void **)&found.unlock = dlsym(handle, "pthread_mutex_unlock");
    return found;
}

int main(void) {
    own = find(dlopen("libc.so.6", RTLD_NOW));
    replaced = find(RTLD_DEFAULT);
    return own.read == replaced.read || cw_run(main_task, NULL);
}
