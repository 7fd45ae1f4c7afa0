/* A secured stream keeps the promises of any other, and adds its own. */
#include "support.h"
#include <errno.h>
#include <sys/socket.h>

static char byte;
static size_t count;

WAIT_TEST(lines_go_both_ways_and_each_side_can_end_alone) {
    connect_plainly();
    OK(cw_write(client.stream, "ping\n", 5, NULL));
    OK(cw_stream_shutdown(client.stream, CW_WRITE));
    expect_line(server.stream, "ping");
    CHECK(cw_read(server.stream, &byte, 1, &count) == 0 && count == 0);
    OK(cw_write(server.stream, "pong\n", 5, NULL));
    OK(cw_stream_close(server.stream));
    expect_line(client.stream, "pong");
    CHECK(cw_read(client.stream, &byte, 1, &count) == 0 && count == 0);
    OK(cw_stream_close(client.stream));
}

enum { LARGE = 1 << 19 };
static char sent[LARGE];

static int write_all(void *stream) {
    return cw_write(stream, sent, LARGE, NULL) || cw_stream_shutdown(stream, CW_WRITE);
}

static int read_all(void *stream) {
    char piece[5000];
    size_t total = 0, got;
    do {
        OK(cw_read(stream, piece, sizeof piece, &got));
        CHECK(total + got <= LARGE && memcmp(piece, sent + total, got) == 0);
    } while (total += got, got > 0);
    EQUAL(total, LARGE);
    return 0;
}

TASK_TEST(each_side_reads_while_it_writes_however_little_room_there_is) {
    for (size_t i = 0; i < LARGE; i++)
        sent[i] = (char)(i * 7 % 251);
    for (size_t room = 61; room < 1 << 20; room *= 64) {
        OK(cw_stream_pair_in_memory(&client.stream, &server.stream, room));
        connect_with(CLIENT, "localhost", SERVER("server"));
        cw_group *group = open_group(0, 0);
        for (int i = 0; i < 4; i++)
            OK(cw_spawn(group, i & 1 ? write_all : read_all, i & 2 ? client.stream : server.stream,
                        NULL));
        OK(cw_group_join(group));
        close_both();
    }
}

static int read_client(waiter *w) {
    (void)w;
    return cw_read(client.stream, &byte, 1, &count);
}

/* Gives the client a stream whose other end is the test's, which passes bytes on as it likes. */
static cw_stream *to_client, *to_server;

static int pass_on(void *from) {
    char piece[4096];
    size_t got;
    while (cw_read(from, piece, sizeof piece, &got) == 0 && got > 0)
        OK(cw_write(from == to_client ? to_server : to_client, piece, got, NULL));
    return 0;
}

/* Returns the records that the server makes of `text`. */
static size_t intercept(const char *text, char *records, size_t capacity) {
    cw_group *group = open_group(0, 0);
    size_t length;
    OK(cw_stream_pair_in_memory(&client.stream, &to_client, 0));
    OK(cw_stream_pair_in_memory(&server.stream, &to_server, 0));
    OK(cw_spawn(group, pass_on, to_client, NULL));
    OK(cw_spawn(group, pass_on, to_server, NULL));
    connect_plainly();
    OK(cw_write(server.stream, "first\n", 6, NULL));
    expect_line(client.stream, "first");
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
    OK(cw_write(server.stream, text, strlen(text), NULL));
    OK(cw_read(to_server, records, capacity, &length));
    return length;
}

static void close_all(void) {
    close_both();
    OK(cw_stream_close(to_client));
    OK(cw_stream_close(to_server));
}

WAIT_TEST(a_read_that_is_cancelled_in_the_middle_of_a_record_loses_nothing) {
    char records[256];
    size_t length = intercept("second\n", records, sizeof records);
    OK(cw_write(to_client, records, length / 2, NULL));
    cancel_parked(&(waiter){.wait = read_client});
    OK(cw_write(to_client, records + length / 2, length - length / 2, NULL));
    expect_line(client.stream, "second");
    close_all();
}

TASK_TEST(a_truncated_stream_is_an_error_after_the_whole_records) {
    for (size_t missing = 0; missing < 2; missing++) {
        char records[256], line[16];
        size_t length = intercept("last\nno end", records, sizeof records);
        OK(cw_write(to_client, records, length - missing, NULL));
        OK(cw_stream_shutdown(to_client, CW_WRITE));
        if (!missing)
            expect_line(client.stream, "last");
        EQUAL(cw_read_line(client.stream, line, sizeof line, NULL), CW_TLS_ETRUNCATED);
        EQUAL(cw_read_line(client.stream, line, sizeof line, NULL), CW_TLS_ETRUNCATED);
        close_all();
    }
}

TASK_TEST(an_altered_record_breaks_the_connection_for_good) {
    char records[256];
    size_t length = intercept("second\n", records, sizeof records);
    records[length - 1] ^= 1;
    OK(cw_write(to_client, records, length, NULL));
    EQUAL(read_client(NULL), CW_TLS_EPROTOCOL);
    EQUAL(read_client(NULL), CW_TLS_EPROTOCOL);
    EQUAL(cw_write(client.stream, "x", 1, NULL), CW_TLS_EPROTOCOL);
    close_all();
}

TASK_TEST(closing_after_a_write_that_was_cut_short_shows_no_proper_end) {
    char piece[4096];
    int status;
    OK(cw_stream_pair_in_memory(&client.stream, &server.stream, 0));
    connect_plainly();
    TIMES_OUT(cw_write(client.stream, sent, LARGE, NULL));
    OK(cw_stream_close(client.stream));
    while ((status = cw_read(server.stream, piece, sizeof piece, &count)) == 0)
        CHECK(count > 0);
    EQUAL(status, CW_TLS_ETRUNCATED);
    OK(cw_stream_close(server.stream));
}

WAIT_TEST(a_connection_is_upgraded_after_an_exchange_in_the_clear) {
    connect_pair(&client.stream, &server.stream);
    int fd = cw_stream_fd(client.stream);
    OK(cw_write(client.stream, "STARTTLS\r\n", 10, NULL));
    expect_line(server.stream, "STARTTLS");
    connect_plainly();
    EQUAL(cw_stream_fd(client.stream), fd);
    OK(cw_write(client.stream, "secret\n", 7, NULL));
    expect_line(server.stream, "secret");
    close_both();
}

TASK_TEST(bytes_that_came_in_the_clear_before_an_upgrade_are_never_taken_as_secured) {
    for (int to_the_server = 0; to_the_server < 2; to_the_server++) {
        side *victim = to_the_server ? &server : &client,
             *other = to_the_server ? &client : &server;
        connect_pair(&client.stream, &server.stream);
        OK(cw_write(other->stream, "GO\r\nINJECTED\r\n", 14, NULL));
        expect_line(victim->stream, "GO");
        connect_with(CLIENT, "localhost", SERVER("server"));
        EQUAL(victim->status, CW_TLS_EPROTOCOL);
        close_both();
    }
}

WAIT_TEST(a_handshake_can_be_cancelled_or_have_its_stream_closed) {
    char *dump;
    waiter w = {.wait = shake_hands, .pointer = &server};
    server.config = SERVER("server");
    connect_pair(&client.stream, &server.stream);
    cancel_parked(&w);
    close_both();

    cw_group *group = open_group(0, 0);
    w = (waiter){.wait = shake_hands, .pointer = &server};
    server.config = SERVER("server");
    connect_pair(&client.stream, &server.stream);
    start_waiter(group, &w);
    OK(cw_dump(&dump, 0));
    CHECK(strstr(dump, "waits for tls handshake"));
    free(dump);
    OK(cw_stream_close(server.stream));
    OK(cw_group_join(group));
    EQUAL(w.status, CW_ECLOSED);
    OK(cw_stream_close(client.stream));
}

TASK_TEST(a_peer_that_hangs_up_in_the_handshake_has_truncated_it) {
    cw_stream *secured;
    connect_pair(&client.stream, &server.stream);
    OK(cw_stream_shutdown(client.stream, CW_WRITE));
    EQUAL(cw_tls_accept(&secured, server.stream, SERVER("server")), CW_TLS_ETRUNCATED);
    close_both();
}

TASK_TEST(one_secured_stream_can_carry_another) {
    connect_plainly();
    connect_plainly();
    OK(cw_write(client.stream, "twice\n", 6, NULL));
    expect_line(server.stream, "twice");
    close_both();
}

TASK_TEST(misuse_is_refused_and_leaves_the_plain_stream_with_the_caller) {
    cw_stream *secured;
    cw_tls_info info = {.size = sizeof info};
    connect_pair(&client.stream, &server.stream);
    EQUAL(cw_tls_connect(NULL, client.stream, "localhost", CLIENT), CW_EINVAL);
    EQUAL(cw_tls_connect(&secured, NULL, "localhost", CLIENT), CW_EINVAL);
    const char *hosts[] = {NULL, "", "two words", "localhost:443", "\xff"};
    for (size_t i = 0; i < sizeof hosts / sizeof *hosts; i++)
        EQUAL(cw_tls_connect(&secured, client.stream, hosts[i], CLIENT), CW_EINVAL);
    EQUAL(cw_tls_accept(&secured, server.stream, NULL), CW_EINVAL);
    EQUAL(cw_tls_accept(&secured, server.stream, CLIENT), CW_TLS_ECONFIG);
    EQUAL(cw_tls_info_get(client.stream, &info), CW_ESTATE);
    EQUAL(cw_tls_info_get(NULL, &info), CW_EINVAL);
    EQUAL(cw_tls_config_destroy(NULL), CW_EINVAL);
    connect_plainly();
    EQUAL(cw_tls_info_get(client.stream, NULL), CW_EINVAL);
    EQUAL(cw_tls_info_get(client.stream, &(cw_tls_info){.size = 1}), CW_EINVAL);
    close_both();
}

static int select_readable(waiter *w) {
    (void)w;
    return cw_select(&(cw_case){.kind = CW_CASE_READABLE, .item = server.stream}, 1, 0, NULL);
}

WAIT_TEST(a_select_sees_the_bytes_that_are_decrypted_and_not_yet_read) {
    connect_plainly();
    cancel_parked(&(waiter){.wait = select_readable});
    waiter w = {.wait = select_readable};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    OK(cw_select(&(cw_case){.kind = CW_CASE_WRITABLE, .item = client.stream}, 1, 0, NULL));
    OK(cw_write(client.stream, sent, 10000, NULL) || cw_group_join(group) || w.status);
    for (int i = 0; i < 10; i++) {
        char piece[1000];
        OK(select_readable(NULL) || cw_read_exact(server.stream, piece, sizeof piece, &count));
    }
    TIMES_OUT(select_readable(NULL));
    close_both();
}

static int copy_out(void *plain) {
    OK(cw_stream_copy(server.stream, plain, UINT64_MAX, NULL));
    return cw_stream_shutdown(plain, CW_WRITE);
}

static int copy_back(void *plain) {
    for (uint64_t copied = 1; copied > 0;)
        OK(cw_stream_copy_some(plain, server.stream, UINT64_MAX, &copied));
    return cw_stream_shutdown(server.stream, CW_WRITE);
}

TASK_TEST(a_secured_stream_is_framed_and_copied_in_both_directions) {
    cw_stream *near, *far;
    cw_writer *writer;
    char head[8];
    for (size_t i = 0; i < LARGE; i++)
        sent[i] = (char)(i * 7 % 251);
    connect_plainly();
    OK(cw_writer_create(&writer, client.stream, 0));
    OK(cw_writer_write(writer, "head\r\n", 6, NULL));
    OK(cw_writer_flush(writer));
    OK(cw_writer_destroy(writer));
    OK(cw_write_some(client.stream, "!", 1, NULL));
    OK(cw_peek(server.stream, head, 7, 7, NULL));
    OK(cw_read_until(server.stream, "\r\n", 2, head, sizeof head, &count));
    CHECK(count == 4 && cw_read_exact(server.stream, &byte, 1, NULL) == 0 && byte == '!');

    OK(cw_stream_pair(&near, &far));
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, write_all, client.stream, NULL));
    OK(cw_spawn(group, copy_out, near, NULL));
    OK(cw_spawn(group, copy_back, far, NULL));
    OK(cw_spawn(group, read_all, client.stream, NULL));
    OK(cw_group_join(group));
    OK(cw_stream_close(near) || cw_stream_close(far));
    OK(cw_stream_close(client.stream) || cw_stream_close(server.stream));
}
