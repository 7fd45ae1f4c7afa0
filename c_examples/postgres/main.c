/* 10,000 tasks query PostgreSQL through ten connections: postgres CONNINFO
 *
 * One task in a hundred gives up on a slow query in the middle of a transaction. The others check
 * their answers, which a connection that was left dirty would spoil. Nothing is written. */
#include "database.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { TASKS = 10000, QUERY_TIMEOUT = 20000000 };

static struct database database;
static int answered, cancelled;

static int square(struct connection *connection, long number) {
    char text[24];
    sprintf(text, "%ld", number);
    PGresult *result;
    int status = database_query(connection, "SELECT $1::bigint * $1", text, &result);
    if (status < 0)
        return status;
    if (atol(PQgetvalue(result, 0, 0)) == number * number &&
        PQtransactionStatus(connection->pg) == PQTRANS_IDLE)
        answered++;
    PQclear(result);
    return 0;
}

static int give_up(struct connection *connection) {
    cw_scope *deadline;
    int status = database_query(connection, "BEGIN", NULL, NULL);
    if (status < 0 || (status = cw_scope_enter(&deadline, QUERY_TIMEOUT, 0)) < 0)
        return status;
    status = database_query(connection, "SELECT pg_sleep(3600)", NULL, NULL);
    if (cw_scope_exit(deadline) != CW_ETIMEDOUT)
        return status;
    cancelled++;
    return 0;
}

static int client(void *arg) {
    long number = (long)(intptr_t)arg;
    struct connection *connection;
    int status = database_acquire(&database, &connection);
    if (status < 0)
        return status;
    status = number % 100 == 50 ? give_up(connection) : square(connection, number);
    if (status == -EIO)
        fputs(PQerrorMessage(connection->pg), stderr);
    database_release(&database, connection);
    return status;
}

static int run_clients(void *unused) {
    (void)unused;
    cw_group *clients;
    int status = cw_group_open(&clients, 0, 0);
    if (status < 0)
        return status;
    for (intptr_t i = 0; i < TASKS && status == 0; i++)
        status = cw_spawn(clients, client, (void *)i, NULL);
    int joined = cw_group_join(clients);
    return joined < 0 ? joined : status;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: postgres 'host=... dbname=... user=...'\n", stderr);
        return 2;
    }
    int status = database_open(&database, argv[1]);
    if (status == 0)
        status = cw_run(run_clients, NULL);
    database_close(&database);
    if (status < 0 && status != -EIO)
        fprintf(stderr, "postgres: %s\n", cw_strerror(status));
    printf("%d tasks: %d right answers, %d cancelled\n", TASKS, answered, cancelled);
    return answered + cancelled != TASKS;
}
