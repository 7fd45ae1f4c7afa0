/* The processor time of relaying bytes over loopback, beside bare loops of splice and
 * sendfile calls. The sender and the receiver are other processes, whose time does not count. */
#include "rounds.h"
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, TOTAL_MIB = 512, FILE_MIB = 64, PIPE_SIZE = MIB /* the library's */ };
static char block[MIB / 4], path[] = "/tmp/coweave-bench-XXXXXX";

static void send_all(int fd) {
    for (size_t left = (size_t)TOTAL_MIB * MIB; left > 0; left -= sizeof block)
        check(write(fd, block, sizeof block) == sizeof block);
}

static void receive_all(int fd) {
    size_t total = 0;
    for (ssize_t count; (count = read(fd, block, sizeof block)) > 0;)
        total += (size_t)count;
    check(total == (size_t)TOTAL_MIB * MIB);
}

/* The relay has one core and its peers another, so that no round differs in where they run. */
static int cores[2];

static void move_to_core(int core) {
    cpu_set_t one = {0};
    CPU_SET(core, &one);
    check(sched_setaffinity(0, sizeof one, &one) == 0);
}

static void choose_cores(void) {
    cpu_set_t allowed;
    check(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed))
            cores[0] = cores[1], cores[1] = core;
    move_to_core(cores[1]);
}

/* Returns a listener, to which a new process connects and then runs `peer`. */
static cw_listener *listen_for(void (*peer)(int)) {
    cw_listener *listener;
    check(cw_tcp_listen(&listener, "127.0.0.1", 0) == 0);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)cw_listener_port(listener)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (fork() == 0) {
        move_to_core(cores[0]);
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        check(connect(fd, (void *)&address, sizeof address) == 0);
        peer(fd);
        _exit(0);
    }
    return listener;
}

static cw_stream *stream_to(void (*peer)(int)) {
    cw_listener *listener = listen_for(peer);
    cw_stream *stream;
    check(cw_listener_accept(listener, &stream) == 0);
    cw_listener_close(listener);
    return stream;
}

/* A socket with the same options as a stream's, in blocking mode. */
static int socket_to(void (*peer)(int)) {
    cw_stream *stream = stream_to(peer);
    int fd = dup(cw_stream_fd(stream));
    check(cw_stream_close(stream) == 0 && fcntl(fd, F_SETFL, 0) == 0);
    return fd;
}

/* Returns the microseconds for each MiB since `start`, once the peers have ended well. */
static double finish(double start) {
    double taken = nanoseconds(CLOCK_PROCESS_CPUTIME_ID) - start;
    for (int status; wait(&status) > 0;)
        check(status == 0);
    return taken / 1000 / TOTAL_MIB;
}

static double bare_splice(void) {
    int from = socket_to(send_all), to = socket_to(receive_all), ends[2];
    double start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    check(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE) > 0);
    for (ssize_t held, sent; (held = splice(from, NULL, ends[1], NULL, PIPE_SIZE, 0)) > 0;)
        for (; held > 0; held -= sent)
            check((sent = splice(ends[0], NULL, to, NULL, (size_t)held, 0)) > 0);
    close(ends[0]), close(ends[1]), close(from), close(to);
    return finish(start);
}

/* The same without blocking, as any event loop must do it. */
static double bare_epoll_splice(void) {
    int from = socket_to(send_all), to = socket_to(receive_all), poller = epoll_create1(0), ends[2];
    struct epoll_event in = {.events = EPOLLIN | EPOLLET}, out = {.events = EPOLLOUT | EPOLLET};
    double start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    check(fcntl(from, F_SETFL, O_NONBLOCK) == 0 && fcntl(to, F_SETFL, O_NONBLOCK) == 0);
    check(epoll_ctl(poller, EPOLL_CTL_ADD, from, &in) == 0 &&
          epoll_ctl(poller, EPOLL_CTL_ADD, to, &out) == 0);
    check(pipe(ends) == 0 && fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE) > 0);
    for (ssize_t held = 0, moved = 1; moved != 0;) {
        moved = held > 0 ? splice(ends[0], NULL, to, NULL, (size_t)held, SPLICE_F_NONBLOCK)
                         : splice(from, NULL, ends[1], NULL, PIPE_SIZE, SPLICE_F_NONBLOCK);
        if (moved < 0)
            check(errno == EAGAIN && epoll_wait(poller, &in, 1, -1) == 1);
        else
            held = held > 0 ? held - moved : moved;
    }
    close(ends[0]), close(ends[1]), close(from), close(to), close(poller);
    return finish(start);
}

static double relay(int (*copy)(cw_stream *, cw_stream *, uint64_t, uint64_t *)) {
    cw_stream *from = stream_to(send_all), *to = stream_to(receive_all);
    double start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    for (uint64_t count = 1; count > 0;)
        check(copy(from, to, UINT64_MAX, &count) == 0);
    cw_stream_close(from), cw_stream_close(to);
    return finish(start);
}

static double whole_copy(void) {
    return relay(cw_stream_copy);
}

static double partial_copies(void) {
    return relay(cw_stream_copy_some);
}

static double bare_sendfile(void) {
    int to = socket_to(receive_all);
    double start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < TOTAL_MIB / FILE_MIB; i++) {
        int file = open(path, O_RDONLY);
        while (sendfile(to, file, NULL, FILE_MIB * MIB) > 0) {
        }
        close(file);
    }
    close(to);
    return finish(start);
}

static double file_copy(void) {
    cw_stream *to = stream_to(receive_all), *file;
    double start = nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < TOTAL_MIB / FILE_MIB; i++) {
        check(cw_file_open(&file, path, O_RDONLY, 0) == 0);
        check(cw_stream_copy(file, to, UINT64_MAX, NULL) == 0);
        cw_stream_close(file);
    }
    cw_stream_close(to);
    return finish(start);
}

static void row(const char *work, double (*ours)(void), const char *name, double (*peer)(void)) {
    double took[2];
    compare(ours, peer, took);
    printf("| %s | %.1f | %.1f, %s | %.2f |\n", work, took[0], took[1], name, took[0] / took[1]);
}

static int table(void *arg) {
    puts("| processor µs for each MiB | coweave | bare loop | ratio |\n|---|---|---|---|");
    row("TCP to TCP, `cw_stream_copy`", whole_copy, "`splice`", bare_splice);
    row("the same", whole_copy, "`splice` with epoll", bare_epoll_splice);
    row("TCP to TCP, `cw_stream_copy_some`", partial_copies, "`splice`", bare_splice);
    row("a cached file to TCP", file_copy, "`sendfile`", bare_sendfile);
    return arg != NULL;
}

int main(void) {
    int file = mkstemp(path);
    for (size_t left = FILE_MIB * MIB; left > 0; left -= sizeof block)
        check(write(file, block, sizeof block) == sizeof block);
    choose_cores();
    int status = cw_run(table, NULL);
    unlink(path);
    return status != 0;
}
