/* poll, select and epoll_wait, and their variants. */
#include "harness.h"
#include <sys/epoll.h>
#include <sys/select.h>

PROGRAM(poll_reports_each_entry) {
    struct pair quiet = tcp_pair(), pair = pipe_to_read();
    struct pollfd entries[] = {{quiet.near, POLLIN, -1},
                               {-1, POLLIN, -1},
                               {pair.near, POLLIN, -1},
                               {pair.near, POLLIN, -1},
                               {open("/", O_RDONLY), 0, -1}};
    char byte;
    for (int variant = 0; variant < 2; variant++) {
        WITH_PEER(writes, .fd = pair.far, .data = "x")
        EQUAL(variant ? ppoll(entries, opaque(5), NULL, NULL) : poll(entries, opaque(5), -1), 2);
        for (int i = 0; i < 5; i++)
            EQUAL(entries[i].revents, i == 2 || i == 3 ? POLLIN : 0);
        EQUAL(read(pair.near, &byte, 1), 1);
    }
    entries[0].fd = 900;
    EQUAL(poll(entries, 1, -1), 1);
    EQUAL(entries[0].revents, POLLNVAL);
}

PROGRAM(poll_waits_for_room_to_write) {
    struct pair pair = unix_pair(SOCK_STREAM);
    struct pollfd entry = {pair.near, POLLOUT, 0};
    long sent = send(pair.near, pattern(), LARGE, MSG_DONTWAIT);
    EQUAL(poll(&entry, 1, 0), 0);
    WITH_PEER(reads_pattern, .fd = pair.far) {
        EQUAL(poll(&entry, 1, -1), 1);
        EQUAL(write(pair.near, pattern() + sent, LARGE - sent), LARGE - sent);
    }
}

static void sends_urgent_data(struct peer *peer) {
    dawdle();
    EQUAL(send(peer->fd, "!", 1, MSG_OOB), 1);
}

PROGRAM(poll_waits_for_urgent_data_and_hang_ups_alone) {
    struct pair pair = tcp_pair(), pipe = pipe_to_read();
    struct pollfd entry = {pair.near, POLLPRI, 0};
    EQUAL(write(pair.far, "unread", 6), 6);
    clock_t before = clock();
    EQUAL(poll(&entry, 1, 200), 0);
    CHECK(clock() - before < CLOCKS_PER_SEC / 10);
    WITH_PEER(sends_urgent_data, .fd = pair.far) EQUAL(poll(&entry, 1, -1), 1);
    EQUAL(entry.revents, POLLPRI);
    entry.events = POLLRDHUP;
    WITH_PEER(writes_and_closes, .fd = pair.far, .data = "more") EQUAL(poll(&entry, 1, -1), 1);
    EQUAL(entry.revents, POLLRDHUP);
    entry = (struct pollfd){pipe.near, 0, 0};
    WITH_PEER(writes_and_closes, .fd = pipe.far, .data = "more") EQUAL(poll(&entry, 1, -1), 1);
    EQUAL(entry.revents, POLLHUP);
}

PROGRAM(a_timeout_is_not_cut_short) {
    struct pair pair = tcp_pair();
    struct pollfd entry = {pair.near, POLLIN, -1};
    struct timespec time = {0, 10000000};
    struct timeval left = {0, 10000};
    struct epoll_event event;
    fd_set set;
    FD_ZERO(&set);
    FD_SET(pair.near, &set);
    long before = milliseconds();
    OK(poll(&entry, 1, 10) || entry.revents);
    OK(poll(NULL, 0, 10));
    OK(ppoll(&entry, 1, &time, NULL));
    OK(select(pair.near + 1, &set, NULL, NULL, &left));
    OK(FD_ISSET(pair.near, &set) || left.tv_sec || left.tv_usec);
    OK(pselect(0, NULL, NULL, NULL, &time, NULL));
    OK(epoll_wait(epoll_create1(0), &event, 1, 10));
    CHECK(milliseconds() - before >= 60);
    EQUAL(time.tv_nsec, 10000000);
}

PROGRAM(select_reports_each_set_and_the_time_left) {
    struct pair quiet = tcp_pair(), pair = tcp_pair();
    struct timeval left = {999, 1000000};
    fd_set reading, urgent;
    FD_ZERO(&reading);
    FD_SET(quiet.near, &reading);
    FD_SET(pair.near, &reading);
    urgent = reading;
    /* Old programs pass the process's limit, which is more than the sets hold. */
    WITH_PEER(writes, .fd = pair.far, .data = "x")
    EQUAL(select(getenv("UNDER_VALGRIND") ? FD_SETSIZE : 1 << 20, &reading, NULL, NULL, &left), 1);
    CHECK(FD_ISSET(pair.near, &reading) && !FD_ISSET(quiet.near, &reading));
    CHECK(left.tv_sec > 800 && left.tv_sec < 1000 && left.tv_usec < 1000000);
    WITH_PEER(sends_urgent_data, .fd = quiet.far)
    EQUAL(pselect(FD_SETSIZE, NULL, NULL, &urgent, NULL, NULL), 1);
    CHECK(FD_ISSET(quiet.near, &urgent) && !FD_ISSET(pair.near, &urgent));
    EQUAL(select(FD_SETSIZE, NULL, &urgent, NULL, NULL), 1);
}

PROGRAM(epoll_wait_gives_the_events_of_its_own_set) {
    struct pair pair = tcp_pair();
    struct epoll_event event = {EPOLLIN | EPOLLET, {.u64 = 77}}, got[2];
    int fd = epoll_create1(0);
    OK(epoll_ctl(fd, EPOLL_CTL_ADD, pair.near, &event));
    WITH_PEER(writes, .fd = pair.far, .data = "x") EQUAL(epoll_wait(fd, got, 2, -1), 1);
    CHECK(got[0].events == EPOLLIN && got[0].data.u64 == 77);
    EQUAL(epoll_wait(fd, got, 2, 5), 0);
    WITH_PEER(writes, .fd = pair.far, .data = "y") EQUAL(epoll_pwait(fd, got, 2, -1, NULL), 1);
    /* Valgrind does not know this system call. */
    if (!getenv("UNDER_VALGRIND"))
        WITH_PEER(writes, .fd = pair.far, .data = "z")
    EQUAL(epoll_pwait2(fd, got, 2, NULL, NULL), 1);
}

PROGRAM(bad_polls_get_their_own_errors) {
    struct pair pair = pipe_to_read();
    struct timespec bad = {0, -1};
    struct timeval negative = {-1, 0};
    struct epoll_event event;
    fd_set set;
    FD_ZERO(&set);
    FD_SET(pair.far, &set);
    OK(close(pair.far));
    FAILS(select(pair.far + 1, &set, NULL, NULL, NULL), EBADF);
    CHECK(FD_ISSET(pair.far, &set));
    FAILS(select(-1, NULL, NULL, NULL, NULL), EINVAL);
    FAILS(select(0, NULL, NULL, NULL, &negative), EINVAL);
    FAILS(ppoll(NULL, 0, &bad, NULL), EINVAL);
    FAILS(epoll_wait(pair.near, &event, 1, -1), EINVAL);
}

PROGRAM(code_that_spins_without_blocking_lets_its_peer_run) {
    struct pair pair = tcp_pair();
    struct pollfd entry = {pair.near, POLLIN, 0};
    char byte;
    WITH_PEER(writes, .fd = pair.far, .data = "x")
    while (recv(pair.near, &byte, 1, MSG_DONTWAIT) < 0) {
    }
    OK(fcntl(pair.near, F_SETFL, O_NONBLOCK));
    WITH_PEER(writes, .fd = pair.far, .data = "x") while (read(pair.near, &byte, 1) < 0) {}
    WITH_PEER(writes, .fd = pair.far, .data = "x") while (poll(&entry, 1, 0) == 0) {}
    EQUAL(entry.revents, POLLIN);
}
