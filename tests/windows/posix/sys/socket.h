/* Winsock under POSIX's names. See ../unistd.h. */
#ifndef POSIX_SYS_SOCKET_H
#define POSIX_SYS_SOCKET_H

#define WIN32_LEAN_AND_MEAN
#define NOGDI
#define NOUSER
#include <unistd.h>
#include <ws2tcpip.h>

/* Words that <windows.h> takes for itself, and the tests use as names. */
#undef near
#undef far

/* The library's sockets are non-blocking already. */
#define MSG_DONTWAIT 0
#undef NEAR
#undef FAR
#define NEAR
#define FAR

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((constructor)) static void start_winsock(void) {
    WSADATA data;
    WSAStartup(MAKEWORD(2, 2), &data);
}

/* Whatever the family, the ends are those of a TCP connection. */
#define SOCK_NONBLOCK O_NONBLOCK
int socketpair(int family, int type, int protocol, int ends[2]);

/* Has libcoweave.dll call `replacement` in place of Winsock's function `name`. */
void replace_winsock(const char *name, void (*replacement)(void));

/* Fails as a Winsock function would, with the code that stands for this errno. */
int fail_in_winsock(int error);

#ifdef __cplusplus
}
#endif

/* The tests use these as names. */
#undef near
#undef far

#endif
