/* Lets a test ask whether a page is mapped. See ../unistd.h. */
#ifndef POSIX_SYS_MMAN_H
#define POSIX_SYS_MMAN_H

#include <stddef.h>

enum { _SC_PAGESIZE };

static inline long sysconf(int name) {
    return name == _SC_PAGESIZE ? 4096 : -1;
}

/* Fails if the page at `address` is not mapped. It says nothing of whether it is resident. */
int mincore(void *address, size_t length, unsigned char *unused);

#endif
