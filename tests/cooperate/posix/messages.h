/* The recv and send families: their flags, timeouts, addresses and control data. */
#include "harness.h"
#include <sys/un.h>

PROGRAM(waitall_fills_the_buffer_or_stops_at_the_end) {
    struct pair pairs[] = {tcp_pair(), unix_pair(SOCK_STREAM)};
    for (struct pair *pair = pairs; pair < pairs + 2; pair++) {
        char buffer[8];
        struct iovec parts[] = {{buffer, 2}, {buffer + 2, 3}};
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
        WITH_PEER(writes_and_closes, .fd = pair->far, .data = "ab|cd|efg|hi|jkl|m") {
            EQUAL(recv(pair->near, buffer, opaque(6), MSG_WAITALL), 6);
            OK(memcmp(buffer, "abcdef", 6));
            EQUAL(recvmsg(pair->near, &message, MSG_WAITALL), 5);
            OK(memcmp(buffer, "ghijk", 5));
            EQUAL(recv(pair->near, buffer, 8, MSG_WAITALL), 2);
        }
    }
}

PROGRAM(waitall_does_not_join_datagrams) {
    struct pair pair = unix_pair(SOCK_DGRAM);
    char buffer[8];
    WITH_PEER(writes, .fd = pair.far, .data = "ab|cdef") {
        EQUAL(recv(pair.near, buffer, 8, MSG_WAITALL), 2);
        EQUAL(recv(pair.near, buffer, 1, MSG_TRUNC), 4);
    }
}

PROGRAM(a_peek_with_waitall_waits_and_takes_nothing) {
    struct pair pair = tcp_pair();
    char buffer[8];
    WITH_PEER(writes_and_closes, .fd = pair.far, .data = "a|b|cd") {
        EQUAL(recv(pair.near, buffer, 3, MSG_PEEK | MSG_WAITALL), 3);
        OK(memcmp(buffer, "abc", 3));
        EQUAL(recv(pair.near, buffer, 8, MSG_PEEK | MSG_WAITALL), 4);
    }
    EQUAL(recv(pair.near, buffer, 8, 0), 4);
}

static void writes_and_resets(struct peer *peer) {
    struct linger at_once = {1, 0};
    OK(setsockopt(peer->fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once));
    writes_and_closes(peer);
}

PROGRAM(a_reset_after_some_bytes_is_left_for_the_next_call) {
    struct pair pair = tcp_pair();
    char buffer[8];
    WITH_PEER(writes_and_resets, .fd = pair.far, .data = "abc")
    EQUAL(recv(pair.near, buffer, 8, MSG_WAITALL), 3);
    FAILS(recv(pair.near, buffer, 8, MSG_WAITALL), ECONNRESET);
}

PROGRAM(flags_that_never_wait_do_not) {
    struct pair pair = tcp_pair();
    char byte;
    FAILS(recv(pair.near, &byte, 1, MSG_DONTWAIT), EAGAIN);
    FAILS(recv(pair.near, &byte, 1, MSG_ERRQUEUE), EAGAIN);
    FAILS(recv(pair.near, &byte, 1, MSG_OOB), EINVAL);
    CHECK(send(pair.near, pattern(), LARGE, MSG_DONTWAIT) < LARGE);
    OK(fcntl(pair.near, F_SETFL, O_NONBLOCK));
    FAILS(recv(pair.near, &byte, 1, MSG_WAITALL), EAGAIN);
}

PROGRAM(a_receive_timeout_gives_eagain_or_the_count) {
    struct pair pair = tcp_pair();
    char buffer[8];
    set_timeout(pair.near, SO_RCVTIMEO, 30);
    long before = milliseconds();
    FAILS(read(pair.near, buffer, 8), EAGAIN);
    CHECK(milliseconds() - before >= 20);
    EQUAL(write(pair.far, "abc", 3), 3);
    EQUAL(poll(&(struct pollfd){pair.near, POLLIN, 0}, 1, -1), 1);
    EQUAL(recv(pair.near, buffer, 8, MSG_WAITALL | MSG_PEEK), 3);
    EQUAL(recv(pair.near, buffer, 8, MSG_WAITALL), 3);
}

PROGRAM(a_send_timeout_gives_the_count_or_eagain) {
    struct pair pair = unix_pair(SOCK_STREAM);
    set_timeout(pair.near, SO_SNDTIMEO, 30);
    long before = milliseconds();
    ssize_t count = send(pair.near, pattern(), LARGE, 0);
    CHECK(count > 0 && count < LARGE && milliseconds() - before >= 20);
    FAILS(write(pair.near, pattern(), LARGE), EAGAIN);
}

static void sends_to(struct peer *peer) {
    dawdle();
    EQUAL(sendto(peer->fd, "datagram", 8, 0, peer->data, (socklen_t)peer->count), 8);
}

PROGRAM(a_datagram_comes_with_its_sender) {
    struct sockaddr_in to, from;
    struct sockaddr_storage sender;
    int receiver = bound_socket(SOCK_DGRAM, &to), other = bound_socket(SOCK_DGRAM, &from);
    socklen_t length = sizeof sender;
    char buffer[4];
    WITH_PEER(sends_to, .fd = other, .data = &to, .count = sizeof to)
    EQUAL(recvfrom(receiver, buffer, opaque(4), 0, (struct sockaddr *)&sender, &length), 4);
    EQUAL(length, sizeof from);
    OK(memcmp(&sender, &from, sizeof from));

    struct iovec part = {buffer, 4};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    WITH_PEER(sends_to, .fd = other, .data = &to, .count = sizeof to)
    EQUAL(recvmsg(receiver, &message, 0), 4);
    EQUAL(message.msg_flags, MSG_TRUNC);
}

static void reads_datagrams(struct peer *peer) {
    char byte;
    dawdle();
    for (long i = 0; i < peer->count; i++) {
        EQUAL(read(peer->fd, &byte, 1), 1);
        EQUAL(byte, pattern()[i]);
    }
}

/* At a name that the kernel picks. */
static int bound_unix_socket(int type, struct sockaddr_un *address, socklen_t *length) {
    int fd = socket(AF_UNIX, type, 0);
    address->sun_family = AF_UNIX;
    OK(bind(fd, (struct sockaddr *)address, sizeof address->sun_family));
    *length = sizeof *address;
    OK(getsockname(fd, (struct sockaddr *)address, length));
    return fd;
}

PROGRAM(sendto_waits_for_a_full_queue) {
    struct sockaddr_un address = {0};
    socklen_t length;
    int receiver = bound_unix_socket(SOCK_DGRAM, &address, &length);
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    WITH_PEER(reads_datagrams, .fd = receiver, .count = 600)
    for (int i = 0; i < 600; i++)
        EQUAL(sendto(fd, pattern() + i, 1, 0, (struct sockaddr *)&address, length), 1);
}

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

static void sends_pattern_with_a_descriptor(struct peer *peer) {
    union control control;
    memset(&control, 0, sizeof control);
    control.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    struct iovec part = {pattern(), LARGE};
    struct msghdr message = {NULL, 0, &part, 1, &control, sizeof control, 0};
    memcpy(CMSG_DATA(&control.header), &peer->fd, sizeof(int));
    EQUAL(send(peer->fd, "first", 5, 0), 5);
    dawdle();
    EQUAL(sendmsg(peer->fd, &message, 0), LARGE);
}

PROGRAM(a_descriptor_is_passed_once_and_is_not_lost) {
    static char buffer[LARGE + 5];
    struct pair pair = unix_pair(SOCK_STREAM);
    int descriptors = 0;
    WITH_PEER(sends_pattern_with_a_descriptor, .fd = pair.far)
    for (ssize_t total = 0, count; total < LARGE + 5; total += count) {
        union control control;
        struct iovec part = {buffer + total, LARGE + 5 - total};
        struct msghdr message = {NULL, 0, &part, 1, &control, sizeof control, 0};
        CHECK((count = recvmsg(pair.near, &message, MSG_WAITALL)) > 0);
        EQUAL(message.msg_flags, 0);
        descriptors += message.msg_controllen > 0;
    }
    EQUAL(descriptors, 1);
    OK(memcmp(buffer + 5, pattern(), LARGE));
}

PROGRAM(recvmmsg_waits_for_all_or_for_one) {
    struct pair pair = unix_pair(SOCK_DGRAM);
    char buffers[3][8];
    struct iovec parts[] = {{buffers[0], 8}, {buffers[1], 8}, {buffers[2], 8}};
    struct mmsghdr messages[3] = {0};
    struct timespec timeout = {1000, 0};
    for (int i = 0; i < 3; i++)
        messages[i].msg_hdr = (struct msghdr){.msg_iov = parts + i, .msg_iovlen = 1};
    WITH_PEER(writes, .fd = pair.far, .data = "a|bb|ccc")
    EQUAL(recvmmsg(pair.near, messages, 3, 0, &timeout), 3);
    CHECK(timeout.tv_sec > 800 && timeout.tv_sec < 1000);
    for (int i = 0; i < 3; i++)
        CHECK(messages[i].msg_len == i + 1u && buffers[i][i] == 'a' + i);
    WITH_PEER(writes, .fd = pair.far, .data = "d")
    EQUAL(recvmmsg(pair.near, messages, 3, MSG_WAITFORONE, NULL), 1);
}

PROGRAM(sendmmsg_sends_each_message_whole) {
    struct pair pair = tcp_pair();
    struct iovec parts[] = {{pattern(), LARGE / 2}, {pattern() + LARGE / 2, LARGE / 2}};
    struct mmsghdr messages[2] = {0};
    for (int i = 0; i < 2; i++)
        messages[i].msg_hdr = (struct msghdr){.msg_iov = parts + i, .msg_iovlen = 1};
    WITH_PEER(reads_pattern, .fd = pair.far) EQUAL(sendmmsg(pair.near, messages, 2, 0), 2);
    CHECK(messages[0].msg_len == LARGE / 2 && messages[1].msg_len == LARGE / 2);
}
