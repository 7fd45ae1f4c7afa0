/* The sleeps, child processes and name look-ups. Only names in /etc/hosts are looked up. */
#include "harness.h"
#include <netdb.h>
#include <sys/resource.h>
#include <threads.h>

static void sleeps_a_second(struct peer *peer) {
    EQUAL(write(peer->fd, "<", 1), 1);
    OK(sleep(1));
}

PROGRAM(sleeps_last_as_long_as_was_asked) {
    struct timespec time = {0, 10000000}, until;
    long before = milliseconds();
    OK(usleep(10000) || nanosleep(&time, NULL) || thrd_sleep(&time, NULL));
    OK(clock_nanosleep(CLOCK_MONOTONIC, 0, &time, NULL));
    OK(clock_gettime(CLOCK_REALTIME, &until));
    until.tv_sec += (until.tv_nsec += 10000000) / 1000000000;
    until.tv_nsec %= 1000000000;
    OK(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &until, NULL));
    CHECK(milliseconds() - before >= 49);
    OK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) || usleep(0) || sleep(0));

    struct pair pair = pipe_to_read();
    char byte;
    WITH_PEER(sleeps_a_second, .fd = pair.far) EQUAL(read(pair.near, &byte, 1), 1);
    CHECK(milliseconds() - before >= 1049);
}

PROGRAM(bad_sleeps_get_their_own_errors) {
    struct timespec bad = {0, 1000000000}, time = {0, 1};
    FAILS(nanosleep(&bad, NULL), EINVAL);
    EQUAL(clock_nanosleep(CLOCK_MONOTONIC, 0, &bad, NULL), EINVAL);
    EQUAL(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &time, NULL), EINVAL);
}

/* It ends only once it has been sent a byte: by its own code, or after stopping itself. */
static pid_t child_reading(int fd, int stops) {
    char byte;
    pid_t child = fork();
    if (child == 0) {
        EQUAL(read(fd, &byte, 1), 1);
        if (stops)
            raise(SIGSTOP);
        execl("/bin/sh", "sh", "-c", "exit 7", (char *)NULL);
    }
    return child;
}

PROGRAM(the_wait_calls_give_the_child_and_its_status) {
    struct pair pair = pipe_to_read();
    struct rusage usage;
    for (int variant = 0; variant < 5; variant++) {
        pid_t child = child_reading(pair.near, 0);
        int status = 0;
        EQUAL(waitpid(child, &status, WNOHANG), 0);
        WITH_PEER(writes, .fd = pair.far, .data = "x")
        EQUAL(variant == 0   ? waitpid(child, &status, 0)
              : variant == 1 ? waitpid(-1, &status, 0)
              : variant == 2 ? wait(&status)
              : variant == 3 ? wait3(&status, 0, &usage)
                             : wait4(child, &status, 0, &usage),
              child);
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
        FAILS(waitpid(child, NULL, 0), ECHILD);
    }
}

PROGRAM(waitpid_reports_a_stop) {
    struct pair pair = pipe_to_read();
    pid_t child = child_reading(pair.near, 1);
    int status = 0;
    WITH_PEER(writes, .fd = pair.far, .data = "x") EQUAL(waitpid(child, &status, WUNTRACED), child);
    CHECK(WIFSTOPPED(status));
    OK(kill(child, SIGKILL));
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(WTERMSIG(status), SIGKILL);
}

PROGRAM(getaddrinfo_and_getnameinfo_find_localhost) {
    struct addrinfo hints = {
        .ai_flags = AI_CANONNAME, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    const char *hosts[] = {"localhost", "127.0.0.1"};
    struct addrinfo *list;
    char host[256], service[8];
    for (int i = 0; i < 2; i++) {
        OK(getaddrinfo(hosts[i], "80", &hints, &list));
        struct sockaddr_in *address = (struct sockaddr_in *)list->ai_addr;
        CHECK(address->sin_addr.s_addr == htonl(INADDR_LOOPBACK) && address->sin_port == htons(80));
        CHECK(list->ai_socktype == SOCK_STREAM && list->ai_canonname);
        OK(getnameinfo(list->ai_addr, list->ai_addrlen, host, 256, service, 8, NI_NUMERICSERV));
        OK(strncmp(host, "localhost", 9) || strcmp(service, "80"));
        EQUAL(getnameinfo(list->ai_addr, list->ai_addrlen, host, 3, NULL, 0, 0), EAI_OVERFLOW);
        freeaddrinfo(list);
    }
    EQUAL(getaddrinfo("localhost", "no such service", &hints, &list), EAI_SERVICE);
    hints.ai_flags = AI_NUMERICHOST;
    EQUAL(getaddrinfo("localhost", NULL, &hints, &list), EAI_NONAME);
}

static void check_localhost(const struct hostent *entry) {
    CHECK(entry && entry->h_addrtype == AF_INET && entry->h_length == 4);
    OK(strncmp(entry->h_name, "localhost", 9) || memcmp(entry->h_addr_list[0], "\177\0\0\1", 4));
    for (char **alias = entry->h_aliases; *alias; alias++)
        CHECK(**alias);
}

PROGRAM(the_older_look_ups_find_localhost) {
    struct in_addr address = {htonl(INADDR_LOOPBACK)};
    struct hostent entry, *found;
    char buffer[2048];
    int error;
    check_localhost(gethostbyname("localhost"));
    check_localhost(gethostbyname2("localhost", AF_INET));
    check_localhost(gethostbyaddr(&address, 4, AF_INET));
    OK(gethostbyname_r("localhost", &entry, buffer + 1, 2047, &found, &error));
    check_localhost(found);
    CHECK(found == &entry && entry.h_name > buffer && entry.h_name < buffer + 2048);
    OK(gethostbyname2_r("localhost", AF_INET, &entry, buffer, 2048, &found, &error));
    check_localhost(found);
    OK(gethostbyaddr_r(&address, 4, AF_INET, &entry, buffer, 2048, &found, &error));
    check_localhost(found);
    EQUAL(gethostbyname_r("localhost", &entry, buffer, 8, &found, &error), ERANGE);
    CHECK(!found && error == NETDB_INTERNAL);
    /* Digits and dots are refused without asking a server. */
    CHECK(!gethostbyname("1.2.3.4.5") && h_errno == HOST_NOT_FOUND);
}
