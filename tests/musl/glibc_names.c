/* Debian built the unwinders and the C++ library for glibc. This supplies what they need and musl
 * lacks. Alpine's and rustup's need none of it. */
#define _GNU_SOURCE
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* False is always safe. */
char __libc_single_threaded;

int __fprintf_chk(FILE *file, int level, const char *format, ...) {
    va_list arguments;
    (void)level;
    va_start(arguments, format);
    int count = vfprintf(file, format, arguments);
    va_end(arguments);
    return count;
}

int __sprintf_chk(char *text, int level, size_t size, const char *format, ...) {
    va_list arguments;
    (void)level;
    va_start(arguments, format);
    int count = vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return count;
}

unsigned arc4random(void) {
    unsigned number;
    if (getentropy(&number, sizeof number) != 0)
        abort();
    return number;
}

/* The destructors of C++ thread-locals run from a key, as with Alpine's libstdc++. This takes the
 * place of the library's own function: with glibc's name for it, Rust would use it too. */
struct destructor {
    void (*run)(void *), *object;
    struct destructor *next;
};

static _Thread_local struct destructor *destructors;
static pthread_key_t key;

static void run_destructors(void *unused) {
    (void)unused;
    while (destructors) {
        struct destructor newest = *destructors;
        free(destructors);
        destructors = newest.next;
        newest.run(newest.object);
    }
}

static void run_destructors_at_exit(void) {
    run_destructors(NULL);
}

static void make_key(void) {
    if (pthread_key_create(&key, run_destructors) || atexit(run_destructors_at_exit))
        abort();
}

int __wrap___cxa_thread_atexit(void (*run)(void *), void *object, void *module) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct destructor *newest = malloc(sizeof *newest);
    (void)module;
    if (!newest || pthread_once(&once, make_key) || pthread_setspecific(key, newest))
        abort();
    *newest = (struct destructor){run, object, destructors};
    destructors = newest;
    return 0;
}

/* The start of glibc's `struct dl_find_object`. */
struct found {
    unsigned long long flags;
    void *start, *end, *link_map, *unwind_index;
};

struct search {
    size_t address;
    void *unwind_index;
};

static int try_module(struct dl_phdr_info *module, size_t size, void *context) {
    struct search *search = context;
    int is_inside = 0;
    (void)size;
    search->unwind_index = NULL;
    for (int i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        size_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz)
            is_inside = 1;
        if (segment->p_type == PT_GNU_EH_FRAME)
            search->unwind_index = (void *)start;
    }
    return is_inside;
}

int _dl_find_object(void *address, struct found *found) {
    struct search search = {(size_t)address, NULL};
    if (!dl_iterate_phdr(try_module, &search))
        return -1;
    *found = (struct found){.unwind_index = search.unwind_index};
    return 0;
}
