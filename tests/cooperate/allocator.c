/* An allocator that makes replaced calls, and a dlsym that allocates, as it did before glibc 2.34.
 */
#include "support.h"
#include <dlfcn.h>
#include <pthread.h>

void *__libc_malloc(size_t size);

static int allocations, look_ups;

void *malloc(size_t size) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int error = errno;
    pthread_mutex_lock(&lock);
    allocations++;
    pthread_mutex_unlock(&lock);
    (void)!write(-1, "", 0);
    errno = error;
    return __libc_malloc(size);
}

/* The library is linked into this program, so RTLD_NEXT means the same here as there. */
void *dlsym(void *handle, const char *name) {
    void *(*real)(void *, const char *) = NULL, *volatile memory = malloc(1), *volatile found;
    const char *versions[] = {"GLIBC_2.2.5", "GLIBC_2.17"};
    free(memory);
    look_ups++;
    for (int i = 0; !real; i++)
        *(void **)&real = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    found = real(handle, name);
    return found;
}

INSIDE_TEST(the_library_starts_and_works_under_them) {
    CHECK(look_ups > 50 && allocations >= look_ups);
    CHECK(is_inside());
}
