/* The PostgreSQL example's pool, against the server that $CONNINFO names. */
#include "../../c_examples/postgres/database.h"
#include "../c/support.h"
#include <errno.h>

static struct database database;

static struct connection *acquire(void) {
    struct connection *connection;
    if (!database.pool) {
        CHECK(getenv("CONNINFO"));
        OK(database_open(&database, getenv("CONNINFO")));
    }
    OK(database_acquire(&database, &connection));
    return connection;
}

static long number(struct connection *connection, const char *sql, const char *parameter) {
    PGresult *result;
    OK(database_query(connection, sql, parameter, &result));
    long value = atol(PQgetvalue(result, 0, 0));
    PQclear(result);
    return value;
}

/* Holds all the others, so that the next acquire gets this one again. */
static struct connection *acquire_the_last(void) {
    for (int i = 1; i < CONNECTIONS; i++)
        acquire();
    return acquire();
}

static void release_all(void) {
    for (int i = 0; i < CONNECTIONS; i++)
        database_release(&database, &database.connections[i]);
    database_close(&database);
}

TASK_TEST(a_transaction_cancelled_at_any_moment_is_undone_and_its_connection_kept) {
    struct connection *connection = acquire_the_last();
    int backend = PQbackendPID(connection->pg);
    OK(database_query(connection, "CREATE TEMPORARY TABLE dirt (n int)", NULL, NULL));
    const char *steps[] = {"BEGIN", "INSERT INTO dirt VALUES (1)", "SELECT pg_sleep(3600)"};
    for (int64_t timeout = 1000; timeout < 50 * MILLISECOND; timeout += timeout / 8) {
        cw_scope *deadline = enter_scope(timeout, 0);
        int status = 0;
        for (int i = 0; i < 3 && status == 0; i++)
            status = database_query(connection, steps[i], NULL, NULL);
        EQUAL(status, CW_ECANCELED);
        database_release(&database, connection);
        EQUAL(cw_scope_exit(deadline), CW_ETIMEDOUT);

        connection = acquire();
        EQUAL(PQbackendPID(connection->pg), backend);
        EQUAL(PQtransactionStatus(connection->pg), PQTRANS_IDLE);
        EQUAL(number(connection, "SELECT count(*) FROM dirt", NULL), 0);
    }
    release_all();
}

TASK_TEST(a_failed_transaction_is_rolled_back) {
    struct connection *connection = acquire_the_last();
    OK(database_query(connection, "BEGIN", NULL, NULL));
    EQUAL(database_query(connection, "SELECT 1 / 0", NULL, NULL), -EIO);
    CHECK(strstr(PQerrorMessage(connection->pg), "division by zero"));
    database_release(&database, connection);
    EQUAL(number(acquire(), "SELECT 7", NULL), 7);
    release_all();
}

TASK_TEST(a_connection_that_cannot_be_cleaned_is_replaced) {
    const char *spoilers[] = {"SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(3600)",
                              "COPY (SELECT 1) TO STDOUT"};
    struct connection *connection = acquire_the_last();
    for (int i = 0; i < 2; i++) {
        int backend = PQbackendPID(connection->pg);
        CHECK(database_query(connection, spoilers[i], NULL, NULL) < 0);
        database_release(&database, connection);
        connection = acquire();
        CHECK(number(connection, "SELECT pg_backend_pid()", NULL) != backend);
    }
    release_all();
}

/* A port on loopback that takes connections and never answers. */
static int silent_port(void) {
    static cw_listener *listener;
    OK(cw_tcp_listen(&listener, "127.0.0.1", 0));
    return cw_listener_port(listener);
}

/* Later settings replace those of $CONNINFO. */
static int connect_with(const char *format, int first_port, int second_port) {
    char settings[128], conninfo[512];
    snprintf(settings, sizeof settings, format, first_port, second_port);
    snprintf(conninfo, sizeof conninfo, "%s %s", getenv("CONNINFO"), settings);
    PGconn *pg;
    int status = database_connect(&pg, conninfo);
    PQfinish(pg);
    return status;
}

static int meet_silent_hosts(void *unused) {
    (void)unused;
    int port = silent_port();
    EQUAL(connect_with("port=%d connect_timeout=5", port, 0), -ETIMEDOUT);
    EQUAL(cw_now(), 5000 * MILLISECOND);
    OK(setenv("PGCONNECT_TIMEOUT", "3", 1));
    EQUAL(connect_with("host=127.0.0.1,127.0.0.1 port=%d,%d", port, silent_port()), -ETIMEDOUT);
    EQUAL(cw_now(), 11000 * MILLISECOND);

    cw_scope *deadline = enter_scope(HOUR, 0);
    EQUAL(connect_with("port=%d connect_timeout=0", port, 0), CW_ECANCELED);
    EQUAL(cw_scope_exit(deadline), CW_ETIMEDOUT);
    EQUAL(connect_with("port=%d connect_timeout=soon", port, 0), -EIO);
    return 0;
}

TEST(each_silent_host_gets_connect_timeout) {
    OK(cw_simulate(meet_silent_hosts, NULL, &(cw_simulation){.size = sizeof(cw_simulation)}));
}

TASK_TEST(after_a_silent_host_the_next_is_tried) {
    int port = atoi(strstr(getenv("CONNINFO"), "port=") + 5);
    int silent = silent_port(), status = -ETIMEDOUT;
    /* The real server has the same two seconds, which a busy machine may use up. */
    for (int attempts = 0; attempts < 5 && status == -ETIMEDOUT; attempts++)
        status =
            connect_with("host=127.0.0.1,127.0.0.1 port=%d,%d connect_timeout=2", silent, port);
    OK(status);
}

TASK_TEST(a_query_larger_than_the_sockets_buffers_is_sent_whole) {
    static char text[16 << 20];
    memset(text, 'x', sizeof text - 1);
    struct connection *connection = acquire();
    EQUAL(number(connection, "SELECT length($1)", text), sizeof text - 1);
    database_release(&database, connection);
    database_close(&database);
}

static int abandon_a_query(void *unused) {
    (void)unused;
    return database_query(acquire(), "SELECT 1, pg_sleep(3600)", NULL, NULL);
}

TASK_TEST(a_connection_that_a_cancelled_task_left_behind_gives_no_one_its_reply) {
    database_release(&database, acquire());
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, abandon_a_query, NULL, NULL) || cw_pause());
    OK(cw_group_cancel(group) || cw_group_join(group));
    EQUAL(number(acquire(), "SELECT 7", NULL), 7);
    release_all();
}
