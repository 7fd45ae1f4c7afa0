/* A resolver that replaces the system's, so that no name server is ever asked. */
#ifndef RESOLVER_H
#define RESOLVER_H

#include "gate.h"
#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>

#ifdef _WIN32
#define getaddrinfo scripted_getaddrinfo
#define freeaddrinfo scripted_freeaddrinfo
typedef ADDRESS_FAMILY sa_family_t;
#endif

static atomic_int stuck_lookups, lookups_may_end;

/* A name here is "hosts:" and then its addresses, with commas between. "fails:CODE,ERRNO" fails
 * with those, and "stuck" does not return before `lookups_may_end`. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **list) {
    char copy[128], *rest;
    int code, error;
    (void)service;
    pass_gate();
    if (sscanf(name, "fails:%d,%d", &code, &error) == 2)
        return errno = error, code;
    if (strcmp(name, "stuck") == 0)
        for (stuck_lookups++; !lookups_may_end;)
            usleep(1000);
    if (sscanf(name, "hosts:%127s", copy) != 1)
        return EAI_NONAME;
    for (char *host = strtok_r(copy, ",", &rest); host; host = strtok_r(NULL, ",", &rest)) {
        struct {
            struct addrinfo info;
            union {
                struct sockaddr_in v4;
                struct sockaddr_in6 v6;
            };
        } *entry = calloc(1, sizeof *entry);
        int is_v6 = strchr(host, ':') != NULL, family = is_v6 ? AF_INET6 : AF_INET;
        entry->v4.sin_family = (sa_family_t)family;
        CHECK(inet_pton(family, host, is_v6 ? (void *)&entry->v6.sin6_addr : &entry->v4.sin_addr));
        entry->info = (struct addrinfo){.ai_family = family,
                                        .ai_socktype = hints->ai_socktype,
                                        .ai_addrlen = is_v6 ? sizeof entry->v6 : sizeof entry->v4,
                                        .ai_addr = (struct sockaddr *)&entry->v4};
        *list = &entry->info;
        list = &entry->info.ai_next;
    }
    return 0;
}

void freeaddrinfo(struct addrinfo *list) {
    for (struct addrinfo *next; list; list = next) {
        next = list->ai_next;
        free(list);
    }
}

#ifdef _WIN32
/* There a failure is also the thread's last error. */
static int look_up(const char *name, const char *service, const struct addrinfo *hints,
                   struct addrinfo **list) {
    int code = getaddrinfo(name, service, hints, list);
    WSASetLastError(code);
    return code;
}

__attribute__((constructor)) static void replace_resolver(void) {
    replace_winsock("getaddrinfo", (void (*)(void))look_up);
    replace_winsock("freeaddrinfo", (void (*)(void))freeaddrinfo);
}
#endif

#endif
