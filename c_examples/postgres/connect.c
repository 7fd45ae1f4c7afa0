/* Connecting without blocking. libpq leaves `connect_timeout` to a caller of PQconnectPoll, so here
 * it is a scope around the attempt at each host. */
#include "database.h"

#include <errno.h>
#include <pg_config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECOND INT64_C(1000000000)

static const char *setting(const PQconninfoOption *option, const char *keyword) {
    for (; option->keyword; option++)
        if (strcmp(option->keyword, keyword) == 0 && option->val)
            return option->val;
    return "";
}

static int parse_timeout(const char *text, int64_t *timeout) {
    char *end;
    long long seconds = strtoll(text, &end, 10);
    if (end[strspn(end, " ")] || seconds > INT32_MAX) {
        fprintf(stderr, "connect_timeout must be a whole number of seconds, not \"%s\"\n", text);
        return -EIO;
    }
    *timeout = seconds > 0 ? seconds * SECOND : CW_FOREVER;
    return 0;
}

/* libpq moves on by itself from an address that refuses, and the next gets the whole timeout. */
static int await_connection(PGconn *pg, int64_t timeout) {
    char address[256], timed_address[sizeof address] = "";
    cw_scope *deadline;
    int status = cw_scope_enter(&deadline, timeout, 0);
    if (status < 0)
        return status;
    for (PostgresPollingStatusType next = PGRES_POLLING_WRITING;
         status == 0 && next != PGRES_POLLING_OK;) {
        snprintf(address, sizeof address, "%s %s %s", PQport(pg), PQhostaddr(pg), PQhost(pg));
        if (strcmp(address, timed_address) != 0) {
            strcpy(timed_address, address);
            cw_scope_set_timeout(deadline, timeout);
        }
        /* The socket may be a new one each time. */
        status = cw_fd_wait(PQsocket(pg), next == PGRES_POLLING_READING ? CW_READ : CW_WRITE, NULL);
        if (status == 0 && (next = PQconnectPoll(pg)) == PGRES_POLLING_FAILED)
            status = -EIO;
    }
    if (status == -EIO)
        fputs(PQerrorMessage(pg), stderr);
    return cw_scope_exit(deadline) == CW_ETIMEDOUT ? -ETIMEDOUT : status;
}

/* The settings that are lists, with an entry for each host. One port may serve them all. */
enum { HOST, HOSTADDR, PORT, LISTS };
static const char *const KEYWORDS[] = {"dbname", "host", "hostaddr", "port", NULL};

/* An empty entry stands for a default, which may be anything. */
static int starts_with_entry(const char *list, const char *entry) {
    size_t length = strcspn(list, ",");
    return length == 0 || (length == strlen(entry) && strncmp(list, entry, length) == 0);
}

/* Removes the entries up to that of the host which `pg` has reached. Returns whether any is left.
 */
static int skip_tried_hosts(const char *lists[LISTS], const PGconn *pg) {
    for (int is_current = 0; !is_current;) {
        if (!strchr(lists[HOST], ',') && !strchr(lists[HOSTADDR], ','))
            return 0;
        is_current = starts_with_entry(lists[HOST], PQhost(pg)) &&
                     starts_with_entry(lists[HOSTADDR], PQhostaddr(pg)) &&
                     starts_with_entry(lists[PORT], PQport(pg));
        for (int i = 0; i < LISTS; i++)
            lists[i] = strchr(lists[i], ',') ? strchr(lists[i], ',') + 1 : lists[i];
    }
    /* libpq takes an empty value for none given, and would use the original list. */
    if (!*lists[PORT])
        lists[PORT] = DEF_PGPORT_STR;
    return *lists[HOST] || *lists[HOSTADDR];
}

static int check_start(const PGconn *pg) {
    if (!pg)
        return -ENOMEM;
    if (PQstatus(pg) != CONNECTION_BAD)
        return 0;
    fputs(PQerrorMessage(pg), stderr);
    return -EIO;
}

int database_connect(PGconn **pg, const char *conninfo) {
    int status = check_start(*pg = PQconnectStart(conninfo));
    if (status < 0)
        return status;
    /* These include what the environment and a service file say. */
    PQconninfoOption *options = PQconninfo(*pg);
    if (!options)
        return -ENOMEM;
    const char *values[1 + LISTS] = {conninfo}, **lists = values + 1;
    for (int i = 0; i < LISTS; i++)
        lists[i] = setting(options, KEYWORDS[1 + i]);

    int64_t timeout = CW_FOREVER;
    status = parse_timeout(setting(options, "connect_timeout"), &timeout);
    while (status == 0 && (status = await_connection(*pg, timeout)) == -ETIMEDOUT) {
        fprintf(stderr, "no connection to %s, port %s, within connect_timeout\n", PQhost(*pg),
                PQport(*pg));
        if (!skip_tried_hosts(lists, *pg))
            break;
        PQfinish(*pg);
        status = check_start(*pg = PQconnectStartParams(KEYWORDS, values, 1));
    }
    PQconninfoFree(options);
    return status == 0 && PQsetnonblocking(*pg, 1) != 0 ? -EIO : status;
}
