/* poll(), for one socket or one handle that can be waited for, such as a loop's. See unistd.h. */
#ifndef POSIX_POLL_H
#define POSIX_POLL_H

#include <sys/socket.h>

#ifdef __cplusplus
extern "C"
#endif
    int
    poll(struct pollfd *watch, int count, int milliseconds);

#endif
