/* Turns one good call into all the bad ones. A row of misuse.c is
 *
 *     ENTRY(where it works, what it returns, the call)
 *
 * and its arguments are marked with how they can be wrong. Each wrong value and each wrong place is
 * tried in turn, and must get its code and make nothing. The good call comes last, on the same
 * objects, which shows that the refusals left them as they were. */
#ifndef MISUSE_H
#define MISUSE_H

#include "misuse_objects.h"
#include <errno.h>
#include <limits.h>
#include <poll.h>

enum where {
    ANYWHERE, /* in a task, and outside any */
    TASK,     /* in a task; CW_ENOTASK outside any */
    WAIT,     /* like TASK; CW_ENOTASK in a protothread with no await, and it can be cancelled */
    /* These are tried in one place alone, for calls whose answer depends on it. */
    IN_TASK,
    IN_CORO, /* which is `self` */
    IN_POLL, /* whose waiter is `polled` */
    IN_HOST,
    IN_THREAD, /* another one, which has no loop */
    NOWHERE
};

/* Stands for any result above zero. */
#define POSITIVE LLONG_MAX

#define WRONG(good, bad, code) (is_next_fault(code) ? (bad) : (good))
#define INVALID(good, bad) WRONG(good, bad, CW_EINVAL)
#define NEEDED(pointer) INVALID(pointer, NULL)
/* More than there is. With 32 bits, anything under half of the address space may be meant. */
#define BEYOND_MEMORY(size) (sizeof(size_t) == 8 ? (size) : SIZE_MAX - 255)
#define SIZE(good)                                                                                 \
    INVALID(                                                                                       \
        INVALID(INVALID(INVALID(good, SIZE_MAX), SIZE_MAX / 2 + 1), BEYOND_MEMORY(SIZE_MAX / 2)),  \
        BEYOND_MEMORY(SIZE_MAX >> 8))
/* How much memory the library is to allocate. */
#define ROOM(good) WRONG(WRONG(good, SIZE_MAX, -ENOMEM), BEYOND_MEMORY(SIZE_MAX >> 8), -ENOMEM)
#define FLAGS(good) INVALID(INVALID(good, UINT32_MAX), (good) | 0x80000000u)
#define FD(good) WRONG(WRONG(good, -1, -EBADF), INT_MAX, -EBADF)
/* A pointer to a struct that starts with its size. */
#define GROWABLE(type, good) INVALID(INVALID(good, &(type){.size = 1}), &(type){.size = SIZE_MAX})

/* These take a name from misuse_objects.h, and the object is made for the row. */
#define HAVE(name) (have.name)                        /* it is just there */
#define OWN(name) NEEDED(have.name)                   /* needed, and refused to other threads */
#define FREED(name) (frees(&have.name), OWN(name))    /* like OWN, and the good call frees it */
#define SHARED(name) NEEDED(have.name)                /* needed, and any thread may use it */
#define SPENT(name) (frees(&have.name), SHARED(name)) /* like SHARED, and freed likewise */
#define MADE(name) NEEDED(&made.name)                 /* where the good call stores a new one */

#define ENTRY(where, result, ...) ENTRY_AT(__LINE__, where, result, #__VA_ARGS__, __VA_ARGS__)
#ifdef _WIN32
/* A row for what Windows lacks. tests/windows/c/unsupported.c checks that it is refused there. */
#define UNIX_ENTRY(where, result, ...)                                                             \
    ENTRY_AT(__LINE__, NOWHERE, result, #__VA_ARGS__, __VA_ARGS__)
#else
#define UNIX_ENTRY(where, result, ...) ENTRY_AT(__LINE__, where, result, #__VA_ARGS__, __VA_ARGS__)
#endif
#define ENTRY_AT(...) DEFINE_ENTRY(__VA_ARGS__)
#define DEFINE_ENTRY(line, where, result, text, ...)                                               \
    static long long call_##line(void) {                                                           \
        return (long long)(intptr_t)(__VA_ARGS__);                                                 \
    }                                                                                              \
    __attribute__((constructor)) static void register_##line(void) {                               \
        CHECK(entry_count < MAX_ENTRIES);                                                          \
        entries[entry_count++] = (struct entry){where, result, text, call_##line};                 \
    }                                                                                              \
    extern int ends_in_a_semicolon

enum { MAX_ENTRIES = 1024, NO_FAULT = -1 };

static struct entry {
    enum where where;
    long long result;
    const char *text;
    long long (*call)(void);
} entries[MAX_ENTRIES], *entry;
static int entry_count, failures;

/* The call under way. */
static struct trial {
    int fault, faults_passed, code;
    void *freed;
    long long result;
} trial;

static cw_coro *self;
static cw_waiter *polled;
static int is_for_the_host;

static int is_next_fault(int code) {
    if (trial.faults_passed++ != trial.fault)
        return 0;
    trial.code = code;
    return 1;
}

static void frees(void *handle) {
    trial.freed = handle;
}

/* The places to call from. */

static void here(void) {
    trial.result = entry->call();
}

static int as_task(void *arg) {
    (void)arg;
    here();
    return 0;
}

static void *as_thread(void *has_loop) {
    OK(has_loop ? cw_run(as_task, NULL) : as_task(NULL));
    return NULL;
}

static void *as_coro(cw_coro *co, void *arg) {
    self = co;
    here();
    return arg;
}

static int as_poll(void *arg, cw_waiter *waiter) {
    polled = waiter;
    return as_task(arg);
}

static void in_a_poll(void) {
    OK(cw_wait("misuse", as_poll, NULL));
}

static void in_another_thread(void) {
    on_another_thread(as_thread, NULL);
}

static void in_another_loop(void) {
    on_another_thread(as_thread, &trial);
}

static void in_the_host(void) {
    for (is_for_the_host = 1; is_for_the_host;)
        cw_pause();
}

static void in_a_protothread(void) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn_pt(group, as_task, NULL));
    OK(cw_group_join(group));
}

static void in_a_cancelled_scope(void) {
    cw_scope *scope = enter_scope(0, 0);
    here();
    cw_scope_exit(scope);
}

static void in_a_coroutine(void) {
    cw_coro *co;
    OK(cw_coro_create(&co, as_coro, NULL, NULL));
    while (cw_coro_status(co) != CW_CORO_FINISHED)
        CHECK(cw_coro_resume(co, NULL, NULL) >= 0);
    OK(cw_coro_destroy(co));
}

/* Makes the call with one fault or none. Returns whether the row has such a fault. */
static int attempt(void (*place)(void), const char *place_name, int fault, long long expected) {
    static const struct objects nothing;
    trial = (struct trial){.fault = fault};
    place();
    if (trial.code)
        expected = trial.code;
    if (expected == POSITIVE ? trial.result <= 0 : trial.result != expected) {
        fprintf(stderr, "%s\n  %s, fault %d: got %lld, expected %lld\n", entry->text, place_name,
                trial.code ? fault : NO_FAULT, trial.result, expected);
        failures++;
    }
    if (trial.result < 0 && memcmp(&made, &nothing, sizeof made) != 0) {
        fprintf(stderr, "%s\n  %s: it failed, and made something\n", entry->text, place_name);
        failures++;
    }
    if (trial.code)
        free_set(&made);
    if (trial.result >= 0 && trial.freed)
        memset(trial.freed, 0, sizeof(void *));
    return trial.code != 0;
}

#define REFUSED(place, code) attempt(place, #place, NO_FAULT, code)
#define FAULTS_THEN_GOOD(place)                                                                    \
    for (int fault = 0; attempt(place, #place, fault, entry->result); fault++) {                   \
    }

static void try_the_entry(void) {
    make_objects(entry->text);
    if (strstr(entry->text, "OWN(") || strstr(entry->text, "FREED(")) {
        REFUSED(in_another_thread, CW_ETHREAD);
        REFUSED(in_another_loop, CW_ETHREAD);
    } else if (entry->where == TASK || entry->where == WAIT) {
        REFUSED(in_another_thread, CW_ENOTASK);
    }
    if (entry->where == TASK || entry->where == WAIT)
        REFUSED(in_the_host, CW_ENOTASK);
    if (entry->where == WAIT) {
        REFUSED(in_a_protothread, CW_ENOTASK);
        REFUSED(in_a_cancelled_scope, CW_ECANCELED);
    }
    if (entry->where <= IN_TASK)
        FAULTS_THEN_GOOD(here);
    if (entry->where == ANYWHERE) {
        free_objects();
        make_objects(entry->text);
    }
    if (entry->where == ANYWHERE || entry->where == IN_HOST)
        FAULTS_THEN_GOOD(in_the_host);
    if (entry->where == IN_CORO)
        FAULTS_THEN_GOOD(in_a_coroutine);
    if (entry->where == IN_POLL)
        FAULTS_THEN_GOOD(in_a_poll);
    if (entry->where == IN_THREAD)
        FAULTS_THEN_GOOD(in_another_thread);
    free_objects();
}

static int try_every_entry(void *arg) {
    (void)arg;
    for (entry = entries; entry < entries + entry_count; entry++)
        if (entry->where != NOWHERE)
            try_the_entry();
    return 0;
}

TEST(every_misuse_gets_its_code_and_changes_nothing) {
    catch_reports();
    OK(cw_loop_create(&loop));
    OK(cw_spawn(NULL, try_every_entry, NULL, NULL));
    while (cw_loop_step(loop) == 1) {
        struct pollfd watch = {.fd = cw_loop_fd(loop), .events = POLLIN};
        if (is_for_the_host) {
            is_for_the_host = 0;
            here();
        } else {
            poll(&watch, 1, -1);
        }
    }
    OK(cw_loop_destroy(loop));
    CHECK(entry == entries + entry_count);
    EQUAL(failures, 0);
}

/* A row is about the first function that it names. `name` ends in its parenthesis. */
static int has_entry(const char *name, size_t length) {
    for (int i = 0; i < entry_count; i++)
        if (strncmp(strstr(entries[i].text, "cw_"), name, length) == 0)
            return 1;
    return 0;
}

TEST(every_function_of_the_header_has_an_entry) {
    char line[512];
    int functions = 0;
    FILE *header = fopen("include/coweave/api.h", "r");
    CHECK(header);
    while (fgets(line, sizeof line, header)) {
        const char *end = strchr(line, '('), *name = end;
        if (!end || strchr(" /#", line[0]) || strncmp(line, "typedef", 7) == 0)
            continue;
        while (name > line && !strchr(" *", name[-1]))
            name--;
        functions++;
        if (!has_entry(name, (size_t)(end - name) + 1)) {
            fprintf(stderr, "add an ENTRY for %.*s to misuse.c\n", (int)(end - name), name);
            failures++;
        }
    }
    fclose(header);
    CHECK(functions > 100);
    EQUAL(failures, 0);
}

#endif
