/* Unmodified blocking clients, against the real servers that `with-servers` starts. */
#include "support.h"
#include <curl/curl.h>
#include <hiredis/hiredis.h>
#include <libpq-fe.h>
#include <mysql.h>

enum { CALLS = 8 };

struct client {
    void *(*open)(void);
    /* Makes a call that takes `seconds` at the server. Returns whether the right answer came. */
    int (*call)(void *connection, const char *seconds);
    void (*close)(void *connection);
};

static const char *setting(const char *name) {
    CHECK(getenv(name));
    return getenv(name);
}

static void *redis_open(void) {
    redisContext *redis = redisConnect("127.0.0.1", atoi(setting("REDIS_PORT")));
    redisReply *reply = redisCommand(redis, "AUTH %s", setting("PASSWORD"));
    CHECK(reply && reply->type == REDIS_REPLY_STATUS);
    freeReplyObject(reply);
    return redis;
}

static int redis_call(void *redis, const char *seconds) {
    redisReply *reply = redisCommand(redis, "BLPOP nothing %s", seconds);
    int is_right = reply && reply->type == REDIS_REPLY_NIL;
    freeReplyObject(reply);
    return is_right;
}

static void redis_close(void *redis) {
    redisFree(redis);
}

static void *postgres_open(void) {
    const char *keys[] = {"host", "port", "user", "password", "dbname", "gssencmode", NULL};
    const char *values[] = {
        "127.0.0.1", setting("POSTGRES_PORT"), "test", setting("PASSWORD"), "postgres", "disable"};
    PGconn *connection = PQconnectdbParams(keys, values, 0);
    EQUAL(PQstatus(connection), CONNECTION_OK);
    return connection;
}

static int postgres_call(void *connection, const char *seconds) {
    char query[64];
    snprintf(query, sizeof query, "SELECT 'slept', pg_sleep(%s)", seconds);
    PGresult *result = PQexec(connection, query);
    int is_right =
        PQresultStatus(result) == PGRES_TUPLES_OK && !strcmp(PQgetvalue(result, 0, 0), "slept");
    PQclear(result);
    return is_right;
}

static void postgres_close(void *connection) {
    PQfinish(connection);
}

static void *maria_open(void) {
    MYSQL *connection = mysql_init(NULL);
    CHECK(mysql_real_connect(connection, "127.0.0.1", "test", setting("PASSWORD"), NULL,
                             atoi(setting("MARIADB_PORT")), NULL, 0));
    return connection;
}

static int maria_call(void *connection, const char *seconds) {
    char query[64];
    snprintf(query, sizeof query, "SELECT 'slept', SLEEP(%s)", seconds);
    if (mysql_query(connection, query) != 0)
        return 0;
    MYSQL_RES *result = mysql_store_result(connection);
    int is_right = !strcmp(mysql_fetch_row(result)[0], "slept");
    mysql_free_result(result);
    return is_right;
}

static void maria_close(void *connection) {
    mysql_close(connection);
}

static size_t keep_body(char *data, size_t size, size_t count, void *body) {
    snprintf(body, 16, "%.*s", (int)count, data);
    return size * count;
}

static int https_call(void *curl, const char *seconds) {
    char url[64], body[16] = "";
    snprintf(url, sizeof url, "https://127.0.0.1:%s/%s", setting("NGINX_PORT"), seconds);
    OK(curl_easy_setopt(curl, CURLOPT_URL, url) || curl_easy_setopt(curl, CURLOPT_WRITEDATA, body));
    return curl_easy_perform(curl) == CURLE_OK && !strcmp(body, "slept");
}

static void *https_open(void) {
    CURL *curl = curl_easy_init();
    OK(curl_easy_setopt(curl, CURLOPT_CAINFO, setting("CERTIFICATE")));
    OK(curl_easy_setopt(curl, CURLOPT_PROXY, ""));
    OK(curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_body));
    CHECK(https_call(curl, "0"));
    return curl;
}

static void https_close(void *curl) {
    curl_easy_cleanup(curl);
}

static int opened, under_way, most_under_way;

static int calls_twice(void *arg) {
    const struct client *client = arg;
    void *connection = client->open();
    cw_scope *scope;
    for (opened++; opened < CALLS;)
        OK(cw_sleep(MS));

    /* On a busy machine, one call may have its answer before the next has begun. */
    for (int calls = 0; calls < 5 && most_under_way < CALLS; calls++) {
        if (++under_way > most_under_way)
            most_under_way = under_way;
        CHECK(client->call(connection, "0.3"));
        under_way--;
    }

    long before = milliseconds();
    OK(cw_scope_enter(&scope, 100 * MS, 0));
    CHECK(!client->call(connection, "100"));
    client->close(connection);
    EQUAL(cw_scope_exit(scope), CW_ETIMEDOUT);
    CHECK(milliseconds() - before < 50000);
    return 0;
}

static int calls_twice_inside(void *client) {
    return cw_cooperate(calls_twice, client);
}

static void check_client(struct client client) {
    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    for (int i = 0; i < CALLS; i++)
        OK(cw_spawn(group, calls_twice_inside, &client, NULL));
    OK(cw_group_join(group));
    EQUAL(most_under_way, CALLS);
}

TASK_TEST(hiredis_overlaps_its_calls_and_a_deadline_stops_them) {
    check_client((struct client){redis_open, redis_call, redis_close});
}

TASK_TEST(libpq_overlaps_its_calls_and_a_deadline_stops_them) {
    check_client((struct client){postgres_open, postgres_call, postgres_close});
}

TASK_TEST(the_mariadb_client_overlaps_its_calls_and_a_deadline_stops_them) {
    OK(mysql_library_init(0, NULL, NULL));
    check_client((struct client){maria_open, maria_call, maria_close});
    mysql_library_end();
}

TASK_TEST(libcurl_overlaps_its_https_calls_and_a_deadline_stops_them) {
    OK(curl_global_init(CURL_GLOBAL_DEFAULT));
    check_client((struct client){https_open, https_call, https_close});
    curl_global_cleanup();
}
