/* Pipes: ours, and those that were made elsewhere, as a process's standard streams are. */
#include "../../c/streams.h"
#include <windows.h>

enum { BIG = 1 << 20 };
static char *big;
static size_t written;
static cw_stream *reader, *writer;

static cw_stream *adopt(HANDLE handle) {
    cw_stream *stream;
    OK(cw_stream_adopt(&stream, (int)(intptr_t)handle));
    return stream;
}

static void open_foreign_pipe(void) {
    HANDLE ends[2];
    CHECK(CreatePipe(&ends[0], &ends[1], NULL, 0));
    reader = adopt(ends[0]);
    writer = adopt(ends[1]);
}

static int write_big(waiter *w) {
    return cw_write(w->pointer, big, BIG, &written);
}

static void close_it(waiter *w) {
    OK(cw_stream_close(w->pointer));
}

WAIT_TEST(a_cancelled_read_loses_nothing_and_then_comes_the_end) {
    for (int is_foreign = 0; is_foreign < 2; is_foreign++) {
        is_foreign ? open_foreign_pipe() : OK(cw_pipe_open(&reader, &writer));
        send_text(writer, "one ");
        cancel_parked(&(waiter){.wait = wait_for_line, .pointer = reader});
        cw_group *group = open_group(0, 0);
        start_waiter(group, &(waiter){.wait = wait_for_line, .pointer = reader});
        OK(cw_writev(writer, (cw_slice[]){{"li", 2}, {"", 0}, {"ne\n", 3}}, 3, NULL));
        OK(cw_group_join(group));
        OK(strcmp(last_line, "one line"));
        OK(cw_stream_close(writer));
        AT_END(reader);
        OK(cw_stream_close(reader));
    }
}

TASK_TEST(a_cancelled_read_takes_nothing_from_a_pipe_that_others_share) {
    HANDLE ends[2];
    char got[8];
    CHECK(CreatePipe(&ends[0], &ends[1], NULL, 0));
    int original = (int)(intptr_t)ends[0];
    OK(cw_stream_adopt(&reader, dup(original)));
    TIMES_OUT(cw_read(reader, got, sizeof got, NULL));
    EQUAL(write((int)(intptr_t)ends[1], "theirs", 6), 6);
    OK(cw_sleep(50 * MILLISECOND));
    OK(cw_stream_close(reader));
    EQUAL(read(original, got, sizeof got), 6);
}

WAIT_TEST(a_full_pipe_holds_up_its_writer_and_not_the_loop) {
    big = patterned(BIG);
    for (int is_foreign = 0; is_foreign < 2; is_foreign++) {
        is_foreign ? open_foreign_pipe() : OK(cw_pipe_open(&reader, &writer));
        waiter w = {.wait = write_big, .then = close_it, .pointer = writer};
        cw_group *group = open_group(0, 0);
        start_waiter(group, &w);
        OK(cw_sleep(5 * MILLISECOND));
        CHECK(!w.done);
        EQUAL(read_matching(reader, big, BIG), BIG);
        OK(cw_group_join(group));
        OK(cw_stream_close(reader));
    }
}

WAIT_TEST(a_cancelled_write_says_how_much_the_reader_will_get) {
    big = patterned(BIG);
    OK(cw_pipe_open(&reader, &writer));
    TIMES_OUT(cw_write(writer, big, BIG, &written));
    size_t sent = written;
    CHECK(sent > 0 && sent < BIG);
    cancel_parked(&(waiter){.wait = write_big, .pointer = writer});
    EQUAL(written, 0);
    OK(cw_stream_close(writer));
    EQUAL(read_matching(reader, big, BIG), sent);
    OK(cw_stream_close(reader));
}

WAIT_TEST(a_writer_that_waits_for_room_hears_that_the_reader_is_gone) {
    big = patterned(BIG);
    for (int is_foreign = 0; is_foreign < 2; is_foreign++) {
        is_foreign ? open_foreign_pipe() : OK(cw_pipe_open(&reader, &writer));
        waiter w = {.wait = write_big, .pointer = writer};
        cw_group *group = open_group(0, 0);
        start_waiter(group, &w);
        OK(cw_stream_close(reader));
        OK(cw_group_join(group));
        EQUAL(w.status, -EPIPE);
        OK(cw_stream_close(writer));
    }
}

TASK_TEST(shutting_the_writing_end_shows_the_end_unless_its_handle_was_lent) {
    OK(cw_pipe_open(&reader, &writer));
    EQUAL(cw_write(reader, "a", 1, NULL), -EBADF);
    EQUAL(cw_read(writer, (char[8]){0}, 8, NULL), -EBADF);
    send_text(writer, "last");
    OK(cw_stream_shutdown(writer, CW_WRITE) | cw_stream_shutdown(writer, CW_WRITE));
    EQUAL(cw_write(writer, "a", 1, NULL), CW_ECLOSED);
    NEXT_LINE(reader, "last");
    AT_END(reader);
    close_both(reader, writer);

    OK(cw_pipe_open(&reader, &writer));
    int fd = cw_stream_fd(writer);
    EQUAL(cw_stream_shutdown(writer, CW_WRITE), -EOPNOTSUPP);
    EQUAL(write(fd, "open\n", 5), 5);
    NEXT_LINE(reader, "open");
    close_both(reader, writer);
}

TASK_TEST(pipes_that_are_closed_while_they_are_watched_leave_no_handle) {
    int descriptors = open_descriptors();
    for (int i = 0; i < 50; i++) {
        OK(cw_pipe_open(&reader, &writer));
        cancel_parked(&(waiter){.wait = wait_for_line, .pointer = reader});
        if (i % 2)
            send_text(writer, "unread");
        close_both(reader, writer);
    }
    EQUAL(open_descriptors(), descriptors);
}

TASK_TEST(a_named_pipe_is_opened_by_its_path_and_carries_both_ways) {
    char name[64];
    cw_stream *client;
    snprintf(name, sizeof name, "\\\\.\\pipe\\coweave-test-%lu", GetCurrentProcessId());
    DWORD mode = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED;
    HANDLE listening = CreateNamedPipeA(name, mode, 0, 1, 65536, 65536, 0, NULL);
    OK(cw_file_open(&client, name, O_RDWR, 0));
    cw_stream *server = adopt(listening);
    TIMES_OUT(cw_read(client, (char[8]){0}, 8, NULL));
    send_text(client, "question\n");
    NEXT_LINE(server, "question");
    big = patterned(BIG);
    waiter w = {.wait = write_big, .then = close_it, .pointer = server};
    cw_group *group = open_group(0, 0);
    start_waiter(group, &w);
    EQUAL(read_matching(client, big, BIG), BIG);
    OK(cw_group_join(group));
    EQUAL(cw_file_seek(client, 0, SEEK_SET, NULL), -ESPIPE);
    OK(cw_stream_close(client));
}

TASK_TEST(the_null_device_works_and_an_event_is_refused) {
    cw_stream *null;
    OK(cw_file_open(&null, "NUL", O_RDWR, 0));
    send_text(null, "gone");
    AT_END(null);
    OK(cw_stream_close(null));
    HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
    EQUAL(cw_stream_adopt(&null, (int)(intptr_t)event), -EBADF);
    CHECK(CloseHandle(event));
}

TASK_TEST(a_standard_stream_that_is_closed_does_not_keep_its_number) {
    HANDLE ends[2], original = GetStdHandle(STD_OUTPUT_HANDLE);
    CHECK(CreatePipe(&ends[0], &ends[1], NULL, 0));
    CHECK(SetStdHandle(STD_INPUT_HANDLE, ends[0]) && SetStdHandle(STD_OUTPUT_HANDLE, ends[1]));
    OK(cw_stream_adopt(&reader, 0) | cw_stream_adopt(&writer, 1));
    CHECK(GetStdHandle(STD_INPUT_HANDLE) == ends[0] && GetStdHandle(STD_OUTPUT_HANDLE) == ends[1]);
    send_text(writer, "last\n");
    OK(cw_stream_close(writer));
    NEXT_LINE(reader, "last");
    AT_END(reader);
    CHECK(!GetStdHandle(STD_OUTPUT_HANDLE));
    OK(cw_stream_close(reader));
    CHECK(!GetStdHandle(STD_INPUT_HANDLE));
    EQUAL(cw_stream_adopt(&reader, 0), -EBADF);
    CHECK(SetStdHandle(STD_OUTPUT_HANDLE, original));
}
