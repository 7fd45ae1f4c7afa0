/* Winsock under POSIX's names. See ../unistd.h. */
#ifndef POSIX_SYS_SOCKET_H
#define POSIX_SYS_SOCKET_H

#define WIN32_LEAN_AND_MEAN
#define NOGDI
#define NOUSER
#include <unistd.h>
#include <ws2tcpip.h>

/* The tests use these as names. */
#undef near
#undef far

#endif
