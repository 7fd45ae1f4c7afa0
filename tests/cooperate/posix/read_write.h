/* read, write, their vector forms and sendfile, on sockets, pipes, terminals and files. */
#include "harness.h"
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <termios.h>

/* A named pipe takes no RWF_NOWAIT. */
static struct pair fifo_to_read(void) {
    char folder[] = "/tmp/coweave-fifo-XXXXXX", path[64];
    snprintf(path, sizeof path, "%s/fifo", mkdtemp(folder));
    OK(mkfifo(path, 0600));
    struct pair pair = {open(path, O_RDONLY | O_NONBLOCK), -1};
    pair.far = open(path, O_WRONLY);
    OK(fcntl(pair.near, F_SETFL, 0) || unlink(path) || rmdir(folder));
    return pair;
}

static int file_of_pattern(void) {
    char path[] = "/tmp/coweave-file-XXXXXX";
    int fd = mkstemp(path);
    OK(unlink(path));
    EQUAL(write(fd, pattern(), LARGE), LARGE);
    OK(lseek(fd, 0, SEEK_SET));
    return fd;
}

static void set_raw(int fd, int least, int tenths) {
    struct termios settings;
    OK(tcgetattr(fd, &settings));
    cfmakeraw(&settings);
    settings.c_cc[VMIN] = least;
    settings.c_cc[VTIME] = tenths;
    OK(tcsetattr(fd, TCSANOW, &settings));
}

PROGRAM(a_read_returns_what_has_come_and_then_the_end) {
    struct pair pairs[] = {tcp_pair(), unix_pair(SOCK_STREAM), pipe_to_read(), fifo_to_read()};
    for (struct pair *pair = pairs; pair < pairs + 4; pair++) {
        char buffer[16], first[2];
        struct iovec parts[] = {{first, 2}, {NULL, 0}, {buffer, 16}};
        WITH_PEER(writes, .fd = pair->far, .data = "hello")
        EQUAL(read(pair->near, buffer, opaque(16)), 5);
        WITH_PEER(writes_and_closes, .fd = pair->far, .data = "again") {
            EQUAL(readv(pair->near, parts, 3), 5);
            OK(memcmp(first, "ag", 2) || memcmp(buffer, "ain", 3));
            EQUAL(read(pair->near, buffer, 16), 0);
        }
        CHECK(is_blocking(pair->near));
    }
}

PROGRAM(a_write_is_whole) {
    struct pair pairs[] = {tcp_pair(), unix_pair(SOCK_STREAM), reversed(pipe_to_read()),
                           reversed(fifo_to_read()), terminal_pair()};
    char *data = pattern();
    struct iovec parts[] = {
        {data, 3}, {data + 3, 400000}, {NULL, 0}, {data + 400003, LARGE - 400003}};
    set_raw(pairs[4].near, 1, 0);
    for (struct pair *pair = pairs; pair < pairs + 5; pair++) {
        WITH_PEER(reads_pattern, .fd = pair->far) EQUAL(write(pair->near, data, LARGE), LARGE);
        WITH_PEER(reads_pattern, .fd = pair->far) EQUAL(writev(pair->near, parts, 4), LARGE);
        CHECK(is_blocking(pair->near));
    }
}

static void writes_records(struct peer *peer) {
    char record[4000];
    memset(record, (int)peer->count, sizeof record);
    for (int i = 0; i < 50; i++)
        EQUAL(write(peer->fd, record, sizeof record), sizeof record);
}

PROGRAM(small_writes_to_a_pipe_do_not_mix) {
    struct pair pair = pipe_to_read();
    WITH_PEER(writes_records, .fd = pair.far, .count = 1)
    WITH_PEER(writes_records, .fd = pair.far, .count = 2)
    for (int i = 0; i < 100; i++) {
        char record[4000];
        EQUAL(read(pair.near, record, sizeof record), sizeof record);
        OK(memcmp(record, record + 1, sizeof record - 1));
    }
}

static void reads_a_byte_and_closes(struct peer *peer) {
    char byte;
    EQUAL(read(peer->fd, &byte, 1), 1);
    dawdle();
    OK(close(peer->fd));
}

PROGRAM(a_write_that_loses_its_reader_returns_its_count_and_the_next_fails) {
    struct pair pairs[] = {tcp_pair(), reversed(pipe_to_read())};
    signal(SIGPIPE, SIG_IGN);
    for (int i = 0; i < 2; i++) {
        WITH_PEER(reads_a_byte_and_closes, .fd = pairs[i].far) {
            ssize_t count = write(pairs[i].near, pattern(), LARGE);
            CHECK(count > 0 && count < LARGE);
        }
        EQUAL(write(pairs[i].near, "x", 1), -1);
        CHECK(errno == EPIPE || (i == 0 && errno == ECONNRESET));
    }
}

PROGRAM(a_descriptor_that_was_made_non_blocking_does_not_wait) {
    struct pair pairs[] = {tcp_pair(), pipe_to_read(), fifo_to_read(), terminal_pair()};
    char byte;
    for (int i = 0; i < 4; i++) {
        OK(fcntl(pairs[i].near, F_SETFL, O_NONBLOCK));
        FAILS(read(pairs[i].near, &byte, 1), EAGAIN);
        CHECK(!is_blocking(pairs[i].near));
    }
    OK(fcntl(pairs[1].far, F_SETFL, O_NONBLOCK));
    int writers[] = {pairs[0].near, pairs[1].far};
    for (int i = 0; i < 2; i++) {
        ssize_t count = write(writers[i], pattern(), LARGE);
        CHECK(count > 0 && count < LARGE);
    }
    FAILS(write(pairs[1].far, pattern(), LARGE), EAGAIN);
}

PROGRAM(a_change_through_another_copy_or_a_reused_number_takes_effect) {
    struct pair pair = tcp_pair(), other = pipe_to_read();
    int copy = dup(pair.near);
    char byte;
    WITH_PEER(writes, .fd = pair.far, .data = "a") EQUAL(read(pair.near, &byte, 1), 1);
    OK(fcntl(copy, F_SETFL, O_NONBLOCK));
    FAILS(read(pair.near, &byte, 1), EAGAIN);
    OK(fcntl(copy, F_SETFL, 0));
    set_timeout(copy, SO_RCVTIMEO, 10);
    FAILS(read(pair.near, &byte, 1), EAGAIN);

    EQUAL(dup2(other.near, pair.near), pair.near);
    EQUAL(write(pair.far, "b", 1), 1);
    WITH_PEER(writes, .fd = other.far, .data = "c") EQUAL(read(pair.near, &byte, 1), 1);
    EQUAL(byte, 'c');
}

static void sees_blocking_and_writes(struct peer *peer) {
    dawdle();
    CHECK(is_blocking((int)peer->count));
    EQUAL(write(peer->fd, "\n", 1), 1);
}

PROGRAM(no_copy_of_a_descriptor_is_non_blocking_during_a_read) {
    struct pair pairs[] = {tcp_pair(), pipe_to_read(), fifo_to_read(), terminal_pair()};
    char byte;
    for (struct pair *pair = pairs; pair < pairs + 4; pair++)
        WITH_PEER(sees_blocking_and_writes, .fd = pair->far, .count = dup(pair->near))
    EQUAL(read(pair->near, &byte, 1), 1);
}

PROGRAM(a_terminal_gives_lines) {
    struct pair pair = terminal_pair();
    char line[16];
    WITH_PEER(writes, .fd = pair.far, .data = "on|e\n") EQUAL(read(pair.near, line, 16), 4);
    OK(memcmp(line, "one\n", 4));
}

PROGRAM(a_raw_terminal_keeps_its_minimum_and_its_timer) {
    struct pair pair = terminal_pair();
    char buffer[16];
    set_raw(pair.near, 0, 0);
    EQUAL(read(pair.near, buffer, 16), 0);
    /* The master reports the same settings, and does not go by them. */
    WITH_PEER(writes, .fd = pair.near, .data = "m") EQUAL(read(pair.far, buffer, 16), 1);
    set_raw(pair.near, 0, 1);
    long before = milliseconds();
    EQUAL(read(pair.near, buffer, 16), 0);
    CHECK(milliseconds() - before >= 80);
    set_raw(pair.near, 3, 0);
    WITH_PEER(writes, .fd = pair.far, .data = "a|b|c") EQUAL(read(pair.near, buffer, 16), 3);
    set_raw(pair.near, 3, 1);
    WITH_PEER(writes, .fd = pair.far, .data = "a") EQUAL(read(pair.near, buffer, 16), 1);
}

PROGRAM(an_eventfd_is_waited_for) {
    int fd = eventfd(0, 0);
    char count[8];
    WITH_PEER(writes, .fd = fd, .data = "12345678") EQUAL(read(fd, count, 8), 8);
}

PROGRAM(sendfile_is_whole_and_moves_the_right_position) {
    struct pair pair = tcp_pair(), pipe = reversed(pipe_to_read());
    int file = file_of_pattern();
    off_t offset = 0;
    WITH_PEER(reads_pattern, .fd = pair.far)
    EQUAL(sendfile(pair.near, file, &offset, LARGE), LARGE);
    EQUAL(offset, LARGE);
    EQUAL(lseek(file, 0, SEEK_CUR), 0);
    WITH_PEER(reads_pattern, .fd = pair.far)
    EQUAL(sendfile64(pair.near, file, NULL, 2 * LARGE), LARGE);
    EQUAL(lseek(file, 0, SEEK_CUR), LARGE);
    CHECK(is_blocking(pair.near));
    WITH_PEER(reads_pattern, .fd = pipe.far)
    for (offset = 0; offset < LARGE;)
        CHECK(sendfile(pipe.near, file, &offset, LARGE) > 0);
}

PROGRAM(files_and_devices_are_read_as_ever) {
    char buffer[100];
    EQUAL(read(file_of_pattern(), buffer, 100), 100);
    OK(memcmp(buffer, pattern(), 100));
    EQUAL(read(open("/dev/zero", O_RDONLY), buffer, 100), 100);
    FAILS(read(open("/", O_RDONLY), buffer, 100), EISDIR);
}

PROGRAM(bad_reads_and_writes_get_their_own_errors) {
    struct pair pair = pipe_to_read(), datagrams = unix_pair(SOCK_DGRAM);
    static struct iovec many[1025];
    char byte = 0;
    FAILS(read(900, &byte, 1), EBADF);
    FAILS(read(pair.far, &byte, 1), EBADF);
    FAILS(write(pair.near, &byte, 1), EBADF);
    FAILS(recv(pair.near, &byte, 1, 0), ENOTSOCK);
    FAILS(read(socket(AF_INET, SOCK_STREAM, 0), &byte, 1), ENOTCONN);
    FAILS(readv(datagrams.near, many, 1025), EINVAL);
    EQUAL(write(datagrams.far, "x", 1), 1);
    EQUAL(read(datagrams.near, &byte, 0), 0);
    EQUAL(read(datagrams.near, &byte, 1), 1);
}

static void spoils_errno_and_writes(struct peer *peer) {
    dawdle();
    EQUAL(write(peer->fd, "x", 1), 1);
    errno = ENOENT;
}

PROGRAM(a_call_that_succeeds_leaves_errno_alone) {
    struct pair pairs[] = {tcp_pair(), pipe_to_read()};
    char byte;
    for (int i = 0; i < 2; i++)
        WITH_PEER(spoils_errno_and_writes, .fd = pairs[i].far) {
            errno = EDOM;
            EQUAL(read(pairs[i].near, &byte, 1), 1);
            EQUAL(errno, EDOM);
        }
}
