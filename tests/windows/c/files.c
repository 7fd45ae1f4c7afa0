/* What files and paths have to get right on Windows. The shared tests have the rest. */
#include "../../c/streams.h"
#include <windows.h>

static cw_stream *file;
static cw_path_info info;

static void enter_scratch(void) {
    scratch();
    OK(chdir(scratch_folder));
}

TASK_TEST(names_are_utf8_whatever_the_code_page) {
    const char *name = "box/\u00e9\u4e16\U0001F600";
    cw_directory_entry *entries;
    size_t count;
    enter_scratch();
    OK(cw_directory_create("box", 0700));
    EQUAL(cw_directory_create("box", 0700), -EEXIST);
    OK(cw_file_open(&file, name, O_WRONLY | O_CREAT, 0600));
    send_text(file, "a\nb\x1a");
    OK(cw_stream_close(file));
    CHECK(GetFileAttributesW(L"box\\\u00e9\u4e16\U0001F600") != INVALID_FILE_ATTRIBUTES);
    OK(cw_directory_list("box", &entries, &count));
    CHECK(count == 1 && entries->kind == CW_PATH_FILE && strcmp(entries->name, name + 4) == 0);
    free(entries);
    OK(cw_path_stat(name, &info));
    CHECK(info.kind == CW_PATH_FILE && info.size == 4 && info.permissions == 0666);
    EQUAL(cw_path_stat("caf\xe9", &info), -EILSEQ);
    EQUAL(cw_directory_list(name, &entries, NULL), -ENOTDIR);
    EQUAL(cw_path_remove("box"), -ENOTEMPTY);
    OK(cw_path_remove(name) | cw_path_remove("box"));
    EQUAL(cw_path_stat("box", &info), -ENOENT);
    OK(chdir(".."));
}

TASK_TEST(an_open_file_can_be_renamed_over_another_and_removed) {
    enter_scratch();
    OK(cw_file_open(&file, "old", O_RDONLY | O_CREAT, 0600));
    OK(cw_file_sync(file));
    OK(cw_stream_close(file));
    OK(cw_file_open(&file, "new", O_RDWR | O_CREAT, 0600));
    OK(cw_path_rename("new", "old"));
    send_text(file, "kept");
    OK(cw_path_stat("old", &info));
    EQUAL(info.size, 4);
    OK(cw_path_remove("old"));
    OK(cw_stream_close(file));
    EQUAL(cw_path_stat("old", &info), -ENOENT);
    OK(chdir(".."));
}

TASK_TEST(appending_goes_with_truncating_and_a_mode_can_forbid_writing) {
    cw_stream *other;
    OK(cw_file_open(&other, scratch(), O_RDWR | O_CREAT, 0600));
    send_text(other, "to be dropped");
    OK(cw_file_open(&file, scratch(), O_WRONLY | O_APPEND | O_TRUNC, 0));
    OK(cw_file_write_at(other, "one ", 4, 0, NULL));
    send_text(file, "two");
    OK(cw_file_sync(file));
    OK(cw_file_seek(other, 0, SEEK_SET, NULL));
    NEXT_LINE(other, "one two");
    close_both(file, other);
    OK(cw_path_remove(scratch()));

    OK(cw_file_open(&file, scratch(), O_WRONLY | O_CREAT, 0400));
    send_text(file, "once");
    OK(cw_stream_close(file));
    OK(cw_path_stat(scratch(), &info));
    EQUAL(info.permissions, 0444);
    CHECK(SetFileAttributesA(scratch(), FILE_ATTRIBUTE_NORMAL));
}

enum { BIG = 4 << 20 };
static char *big;

static int read_here_and_there(void *unused) {
    (void)unused;
    for (size_t at = 0, count; at < BIG - 100; at += 40009) {
        char got[100];
        OK(cw_file_read_at(file, got, sizeof got, at, &count));
        CHECK(count == sizeof got && memcmp(got, big + at, count) == 0);
    }
    return 0;
}

TASK_TEST(reads_at_an_offset_do_not_disturb_one_at_the_position) {
    big = patterned(BIG);
    OK(cw_file_open(&file, scratch(), O_RDWR | O_CREAT, 0600));
    OK(cw_file_write_at(file, big, BIG, 0, NULL));
    cw_group *group = open_group(0, 0);
    for (int i = 0; i < 4; i++)
        OK(cw_spawn(group, read_here_and_there, NULL, NULL));
    EQUAL(read_matching(file, big, BIG), BIG);
    OK(cw_group_join(group));
    OK(cw_stream_close(file));
}

TASK_TEST(truncating_needs_no_creating_and_gives_no_right_to_write) {
    for (int is_read_only = 0; is_read_only < 2; is_read_only++) {
        OK(cw_file_open(&file, scratch(), O_WRONLY | O_CREAT, 0600));
        send_text(file, "to be dropped");
        OK(cw_stream_close(file));
        OK(cw_file_open(&file, scratch(), (is_read_only ? O_RDONLY : O_WRONLY) | O_TRUNC, 0));
        OK(cw_path_stat(scratch(), &info));
        EQUAL(info.size, 0);
        EQUAL(cw_file_write_at(file, "a", 1, 0, NULL), is_read_only ? -EBADF : 0);
        OK(cw_stream_close(file));
    }
}
