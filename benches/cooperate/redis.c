/* usage: redis CLIENTS CALLS COMMAND
 * Each client connects with hiredis and makes its calls: in a task with IN_TASKS, and otherwise on
 * a thread of its own. Prints the elapsed milliseconds, the processor's microseconds for each call,
 * and the peak of resident megabytes, without and with the kernel's own memory. */
#include <hiredis/hiredis.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int clients, calls;
static const char *command;

static void require(int condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "redis: %s failed\n", what);
        exit(1);
    }
}

static double status_field(const char *format) {
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    double value = 0;
    while (fgets(line, sizeof line, status))
        sscanf(line, format, &value);
    fclose(status);
    return value;
}

static double kernel_kilobytes;

/* Page tables, and a kernel stack of 16 KB for each thread, when the first client has its answers.
 */
static void note_kernel_memory(void) {
    static atomic_flag is_noted = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_noted))
        kernel_kilobytes = status_field("VmPTE: %lf") + 16 * status_field("Threads: %lf");
}

static void consume(redisReply *reply) {
    require(reply && reply->type != REDIS_REPLY_ERROR, "a call");
    freeReplyObject(reply);
}

static int client(void *unused) {
    redisContext *redis = redisConnect("127.0.0.1", atoi(getenv("REDIS_PORT")));
    (void)unused;
    require(redis && !redis->err, "connecting");
    consume(redisCommand(redis, "AUTH %s", getenv("PASSWORD")));
    for (int i = 0; i < calls; i++)
        consume(redisCommand(redis, command));
    note_kernel_memory();
    redisFree(redis);
    return 0;
}

#ifdef IN_TASKS
#include <coweave/cooperate.h>

static int client_task(void *unused) {
    return cw_cooperate(client, unused);
}

static int main_task(void *unused) {
    cw_group *group;
    require(cw_group_open(&group, 0, 0) == 0, "opening a group");
    for (int i = 0; i < clients; i++)
        require(cw_spawn(group, client_task, unused, NULL) == 0, "spawning");
    return cw_group_join(group);
}

static void run_clients(void) {
    require(cw_run(main_task, NULL) == 0, "a task");
}
#else
#include <pthread.h>

static void *client_thread(void *unused) {
    client(unused);
    return NULL;
}

static void run_clients(void) {
    pthread_t *threads = calloc(clients, sizeof *threads);
    for (int i = 0; i < clients; i++)
        require(pthread_create(&threads[i], NULL, client_thread, NULL) == 0, "starting a thread");
    for (int i = 0; i < clients; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}
#endif

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

int main(int argc, char **argv) {
    require(argc == 4, "reading the arguments");
    clients = atoi(argv[1]), calls = atoi(argv[2]), command = argv[3];
    double start = now(CLOCK_MONOTONIC), start_of_work = now(CLOCK_PROCESS_CPUTIME_ID);
    run_clients();
    double resident = status_field("VmHWM: %lf");
    printf("%f %f %f %f\n", (now(CLOCK_MONOTONIC) - start) / 1e3,
           (now(CLOCK_PROCESS_CPUTIME_ID) - start_of_work) / clients / calls, resident / 1024,
           (resident + kernel_kilobytes) / 1024);
}
