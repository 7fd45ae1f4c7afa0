/* A client on plain blocking sockets, which shares no code with the gateway or the library. */
#ifndef CLIENT_H
#define CLIENT_H

#include "process.h"
#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <time.h>

/* The latest response. */
static struct {
    int status;
    char head[4096], body[1 << 21];
    size_t length;
} got;

#define GOT(code, text)                                                                            \
    (check_equal(got.status, code, got.body, __FILE__, __LINE__),                                  \
     check_equal(strcmp(got.body, text), 0, got.body, __FILE__, __LINE__))
#define HAS(line) check_equal(!!strstr(got.head, "\n" line "\r\n"), 1, got.head, __FILE__, __LINE__)
#define LACKS(text) check_equal(!!strcasestr(got.head, text), 0, got.head, __FILE__, __LINE__)

static inline double seconds(void) {
    struct timespec now;
    OK(clock_gettime(CLOCK_MONOTONIC, &now));
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A busy machine can make any client miss one of the gateway's deadlines. So an attempt that failed
 * may be made again, a few times, but only if it has lasted for `deadline` since `start`. */
static inline void was_held_up(double start, double deadline) {
    static int attempts;
    CHECK(seconds() - start >= deadline);
    CHECK(++attempts < 5);
}

/* Returns -errno on failure. */
static inline int try_dial(const char *host) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(gateway.port), .sin_addr = {inet_addr(host)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    OK(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    int result = connect(fd, (struct sockaddr *)&address, sizeof address) == 0 ? fd : -errno;
    if (result < 0)
        close(fd);
    return result;
}

static inline void send_bytes(int fd, const char *bytes, size_t length) {
    EQUAL(send(fd, bytes, length, MSG_NOSIGNAL), length);
}

static inline void say(int fd, const char *text) {
    send_bytes(fd, text, strlen(text));
}

/* Opens a connection, and sends `text`. */
static inline int dial(const char *text) {
    int fd = try_dial("127.0.0.1");
    CHECK(fd >= 0);
    say(fd, text);
    return fd;
}

static inline int hear_head(int fd) {
    memset(got.head, 0, sizeof got.head);
    for (size_t i = 0; !strstr(got.head, "\r\n\r\n"); i++)
        CHECK(i + 1 < sizeof got.head && recv(fd, got.head + i, 1, 0) == 1);
    OK(strncmp(got.head, "HTTP/1.1 ", 9));
    const char *length = strstr(got.head, "\r\nContent-Length: ");
    got.length = length ? strtoul(length + 18, NULL, 10) : 0;
    got.body[0] = '\0';
    return got.status = atoi(got.head + 9);
}

/* Reads one response, and not a byte more. */
static inline int hear(int fd) {
    hear_head(fd);
    CHECK(got.length < sizeof got.body);
    if (got.length > 0)
        EQUAL(recv(fd, got.body, got.length, MSG_WAITALL), got.length);
    got.body[got.length] = '\0';
    return got.status;
}

static inline int ask_on(int fd, const char *request) {
    say(fd, request);
    return hear(fd);
}

static inline int ask(const char *request) {
    int fd = dial(request);
    hear(fd);
    close(fd);
    return got.status;
}

/* A request that makes `lua` the handler. */
static inline const char *running(const char *lua) {
    static char request[1024];
    snprintf(request, sizeof request, "POST /run HTTP/1.1\r\nContent-Length: %zu\r\n\r\n%s",
             strlen(lua), lua);
    return request;
}

static inline int run(const char *lua) {
    return ask(running(lua));
}

#define GET(target) "GET " target " HTTP/1.1\r\nHost: test\r\n\r\n"
#define POST "POST /echo HTTP/1.1\r\nHost: test\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

static inline void still_serves(int fd) {
    ask_on(fd, GET("/"));
    GOT(200, "hello, world\n");
}

static inline bool is_quiet(int fd, int milliseconds) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds) == 0;
}

/* The gateway ends the connection, with nothing more said. */
static inline void ends(int fd) {
    char byte;
    EQUAL(recv(fd, &byte, 1, 0), 0);
    close(fd);
}

/* Takes a port for the backend of gateways that start after this. */
static inline int bind_backend(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    OK(bind(fd, (struct sockaddr *)&address, sizeof address));
    OK(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}));
    char port[8];
    sprintf(port, "%d", ntohs(address.sin_port));
    OK(setenv("BACKEND_PORT", port, 1));
    return fd;
}

/* A handler that has called the backend stays under way until the test answers. */
static inline int open_backend(void) {
    int fd = bind_backend();
    OK(listen(fd, 16));
    return fd;
}

static inline bool hears_ping(int call) {
    char question[6] = "";
    return recv(call, question, 5, MSG_WAITALL) == 5 && strcmp(question, "ping\n") == 0;
}

static inline int take_call(int backend) {
    int call = accept(backend, NULL, NULL);
    CHECK(hears_ping(call));
    return call;
}

#endif
