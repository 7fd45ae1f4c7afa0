/* libpq's non-blocking calls, with cw_fd_wait wherever they would have blocked. */
#include "database.h"

#include <errno.h>

#define CANCEL_AGAIN_AFTER INT64_C(100000000)
#define CLEAN_UP_TIME INT64_C(10000000000)

/* Waits until PQgetResult would not block. */
static int await_result(PGconn *pg) {
    for (;;) {
        int unsent = PQflush(pg);
        if (unsent < 0)
            return -EIO;
        if (!PQisBusy(pg))
            return 0;
        int status = cw_fd_wait(PQsocket(pg), unsent ? CW_READ | CW_WRITE : CW_READ, NULL);
        if (status < 0)
            return status;
        if (!PQconsumeInput(pg))
            return -EIO;
    }
}

/* Reads to the end of the query, and keeps its last result in `*last`. */
static int await_end(PGconn *pg, PGresult **last) {
    int status;
    for (PGresult *result; (status = await_result(pg)) == 0 && (result = PQgetResult(pg));) {
        PQclear(*last);
        *last = result;
        ExecStatusType kind = PQresultStatus(result);
        if (kind == PGRES_COPY_IN || kind == PGRES_COPY_OUT || kind == PGRES_COPY_BOTH)
            return -ENOTSUP; /* It would be returned for ever. */
    }
    return status;
}

int database_query(struct connection *connection, const char *sql, const char *parameter,
                   PGresult **result) {
    int status = cw_task_cancelled() ? cw_pause() : 0; /* Send nothing, and tell the scope. */
    if (status < 0)
        return status;
    if (!PQsendQueryParams(connection->pg, sql, parameter != NULL, NULL, &parameter, NULL, NULL, 0))
        return -EIO;
    PGresult *last = NULL;
    status = await_end(connection->pg, &last);
    if (status == 0 && PQresultStatus(last) != PGRES_TUPLES_OK &&
        PQresultStatus(last) != PGRES_COMMAND_OK)
        status = -EIO;
    if (status == 0 && result)
        *result = last;
    else
        PQclear(last);
    return status;
}

static int send_cancel(void *cancel) {
    char error[256];
    return PQcancel(cancel, error, sizeof error);
}

static void free_cancel(void *cancel) {
    PQfreeCancel(cancel);
}

/* A request to cancel that overtakes its query is ignored, so it is repeated until the query ends.
 */
static int stop_query(PGconn *pg) {
    int status;
    do {
        PGcancel *cancel = PQgetCancel(pg);
        if (!cancel)
            return -EIO;
        /* PQcancel blocks, so it goes to a worker thread. */
        if ((status = cw_offload_detached(send_cancel, cancel, free_cancel, NULL)) < 0)
            return status;
        PQfreeCancel(cancel);

        cw_scope *attempt;
        if ((status = cw_scope_enter(&attempt, CANCEL_AGAIN_AFTER, 0)) < 0)
            return status;
        PGresult *unwanted = NULL;
        status = await_end(pg, &unwanted);
        PQclear(unwanted);
        if (cw_scope_exit(attempt) == CW_ETIMEDOUT)
            status = CW_ETIMEDOUT;
    } while (status == CW_ETIMEDOUT);
    return status;
}

/* Its next holder then connects anew, and cannot get the reply to another's query. */
static void close_unless_idle(struct connection *connection) {
    if (PQtransactionStatus(connection->pg) != PQTRANS_IDLE) {
        PQfinish(connection->pg);
        connection->pg = NULL;
    }
}

void database_release(struct database *database, struct connection *connection) {
    cw_scope *shield;
    if (PQtransactionStatus(connection->pg) != PQTRANS_IDLE &&
        cw_scope_enter(&shield, CLEAN_UP_TIME, CW_SHIELD) == 0) {
        if (PQtransactionStatus(connection->pg) == PQTRANS_ACTIVE)
            stop_query(connection->pg);
        PGTransactionStatusType state = PQtransactionStatus(connection->pg);
        if (state == PQTRANS_INTRANS || state == PQTRANS_INERROR)
            database_query(connection, "ROLLBACK", NULL, NULL);
        cw_scope_exit(shield);
    }
    close_unless_idle(connection);
    cw_resource_pool_release(database->pool, connection);
}

int database_acquire(struct database *database, struct connection **connection) {
    void *resource;
    int status = cw_resource_pool_acquire(database->pool, &resource);
    if (status < 0)
        return status;
    *connection = resource;
    close_unless_idle(*connection); /* Its last holder may have ended without releasing it. */
    if (!(*connection)->pg &&
        (status = database_connect(&(*connection)->pg, database->conninfo)) < 0)
        database_release(database, *connection);
    return status;
}

int database_open(struct database *database, const char *conninfo) {
    *database = (struct database){.conninfo = conninfo};
    void *resources[CONNECTIONS];
    for (int i = 0; i < CONNECTIONS; i++)
        resources[i] = &database->connections[i];
    return cw_resource_pool_create(&database->pool, resources, CONNECTIONS);
}

void database_close(struct database *database) {
    cw_resource_pool_destroy(database->pool);
    for (int i = 0; i < CONNECTIONS; i++)
        PQfinish(database->connections[i].pg);
}
