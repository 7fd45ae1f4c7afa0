/* A few PostgreSQL connections, shared by any number of tasks. */
#ifndef DATABASE_H
#define DATABASE_H

#include <coweave.h>
#include <libpq-fe.h>

enum { CONNECTIONS = 10 };

struct connection {
    PGconn *pg; /* NULL until it is first needed, and after it has broken. */
};

struct database {
    const char *conninfo;
    cw_resource_pool *pool;
    struct connection connections[CONNECTIONS];
};

int database_open(struct database *database, const char *conninfo);
void database_close(struct database *database);

/* As PQconnectdb, but it blocks only to resolve a name. Whatever the result, the caller finishes
 * `*pg`. After -EIO, or -ETIMEDOUT for `connect_timeout`, the reason is on standard error. */
int database_connect(PGconn **pg, const char *conninfo);

/* Waits for a connection that is idle and in no transaction. */
int database_acquire(struct database *database, struct connection **connection);

/* Stops any query and rolls back any transaction, even in a cancelled task, and gives it back. */
void database_release(struct database *database, struct connection *connection);

/* Runs one statement, with `parameter` as $1 unless it is NULL. On success the caller clears
 * `*result`, if it asked for it. After -EIO, PQerrorMessage says why. */
int database_query(struct connection *connection, const char *sql, const char *parameter,
                   PGresult **result);

#endif
