/* The gateway at its limit of address space, which a sanitizer's own mappings would disturb. */
#include "client.h"
#include <sys/resource.h>

enum { CLIENTS = 400, ROOM = 48 << 20 };

/* Leaves the running gateway ROOM bytes more than it has. */
static void limit_address_space(void) {
    char path[32];
    unsigned long pages;
    sprintf(path, "/proc/%d/statm", (int)gateway.pid);
    FILE *file = fopen(path, "r");
    CHECK(file && fscanf(file, "%lu", &pages) == 1);
    fclose(file);
    rlim_t limit = pages * (rlim_t)getpagesize() + ROOM;
    OK(prlimit(gateway.pid, RLIMIT_AS, &(struct rlimit){limit, limit}, NULL));
}

static void survives_a_burst(const char *threads, const char *request) {
    static int clients[CLIENTS];
    START(threads, SCRIPT);
    int bystander = dial("");
    still_serves(bystander);
    limit_address_space();
    for (int i = 0; i < CLIENTS; i++)
        clients[i] = dial(request);
    await_logged("cannot take a connection: ", 3);

    EQUAL(waitpid(gateway.pid, NULL, WNOHANG), 0);
    ask_on(bystander, GET("/")); /* Its handler needs a stack too. */
    CHECK(got.status == 200 || got.status == 500);
    for (int i = 0; i < CLIENTS; i++)
        close(clients[i]);
    /* It may turn a client away while it still holds the old connections. */
    for (bool is_served = false; !is_served;) {
        char byte;
        int fd = dial(GET("/"));
        is_served = recv(fd, &byte, 1, MSG_PEEK) == 1 && hear(fd) == 200;
        close(fd);
    }
    /* The bystander's thread may be the later one to let go of them. */
    while (ask_on(bystander, GET("/")) == 500)
        continue;
    GOT(200, "hello, world\n");
    stop();
}

static void with_one_thread_and_two(const char *request) {
    survives_a_burst("--threads=1", request);
    survives_a_burst("--threads=2", request);
}

TEST(more_idle_connections_than_fit_are_turned_away_and_the_rest_served) {
    with_one_thread_and_two("");
}

TEST(more_handlers_than_fit_do_not_end_the_gateway) {
    with_one_thread_and_two(GET("/sleep?seconds=3600"));
}

TEST(more_bodies_than_fit_do_not_end_the_gateway) {
    with_one_thread_and_two(POST "Content-Length: 1000000\r\n\r\nx");
}

TEST(a_handler_that_asks_for_too_much_memory_gets_500) {
    START(SCRIPT);
    limit_address_space();
    int fd = dial("");
    EQUAL(ask_on(fd, running("return ('x'):rep(1 << 30)")), 500);
    await_logged("memory", 1);
    still_serves(fd);
    stop();
}
