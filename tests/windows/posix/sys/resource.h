/* Lets a test that limits its resources compile. See ../unistd.h. */
#ifndef POSIX_SYS_RESOURCE_H
#define POSIX_SYS_RESOURCE_H

#include <unistd.h>

enum { RLIMIT_NOFILE };
typedef unsigned long long rlim_t;

struct rlimit {
    rlim_t rlim_cur, rlim_max;
};

static inline int getrlimit(int resource, struct rlimit *limit) {
    return limit->rlim_cur = limit->rlim_max = windows_lacks("getrlimit");
}

static inline int setrlimit(int resource, const struct rlimit *limit) {
    return windows_lacks("setrlimit");
}

#endif
