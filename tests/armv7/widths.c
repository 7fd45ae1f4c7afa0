/* Sizes, times, addresses and counts that do not fit in 32 bits. */
#include "../c/streams.h"

_Static_assert(sizeof(void *) == 4, "these tests are for a 32-bit processor");

#define GIB (INT64_C(1) << 30)
#define FAR (5 * GIB + 1)

/* It is sparse, with "far" as its last bytes. */
static void make_large_file(void) {
    cw_stream *file;
    OK(cw_file_open(&file, scratch(), O_WRONLY | O_CREAT, 0600));
    OK(cw_file_write_at(file, "far", 3, FAR, NULL));
    OK(cw_stream_close(file));
}

TASK_TEST(a_file_over_4_gib_is_opened_measured_read_and_appended_to) {
    cw_stream *file;
    cw_path_info info;
    uint64_t number;
    char text[8] = "";
    make_large_file();
    OK(cw_path_stat(scratch(), &info));
    EQUAL(info.size, FAR + 3);
    OK(cw_file_open(&file, scratch(), O_WRONLY | O_APPEND, 0));
    send_text(file, "!");
    OK(cw_stream_close(file));

    OK(cw_file_open(&file, scratch(), O_RDONLY, 0));
    OK(cw_file_size(file, &number));
    EQUAL(number, FAR + 4);
    OK(cw_file_read_at(file, text, 7, FAR, NULL));
    OK(strcmp(text, "far!"));
    OK(cw_file_read_at(file, text, 1, (uint32_t)FAR, NULL));
    EQUAL(text[0], 0);
    OK(cw_file_seek(file, FAR + 1, SEEK_SET, NULL));
    OK(cw_read_exact(file, text, 2, NULL));
    OK(memcmp(text, "ar", 2));
    OK(cw_file_seek(file, -4 * GIB, SEEK_CUR, &number));
    EQUAL(number, FAR + 3 - 4 * GIB);
    OK(cw_stream_close(file));
}

TASK_TEST(a_copy_starts_beyond_4_gib_and_its_limit_keeps_all_64_bits) {
    cw_stream *file, *near, *far;
    uint64_t count;
    char text[4] = "";
    make_large_file();
    OK(cw_stream_adopt(&file, open(scratch(), O_RDONLY)));
    OK(cw_file_seek(file, FAR, SEEK_SET, NULL));
    connect_pair(&near, &far);
    OK(cw_stream_copy(file, near, 4 * GIB + 1, &count));
    EQUAL(count, 3);
    OK(cw_read_exact(far, text, 3, NULL));
    OK(strcmp(text, "far"));
    OK(cw_stream_close(file));
    close_both(near, far);
}

TASK_TEST(a_file_dated_after_2038_opens_and_shows_its_date) {
    const int64_t year_2100 = 4102444800;
    cw_stream *file;
    cw_path_info info;
    char command[128];
    make_large_file();
    /* The host's program, since this one's time_t may have 32 bits. */
    snprintf(command, sizeof command, "touch -d @%lld %s", (long long)year_2100, scratch());
    OK(system(command));
    OK(cw_path_stat(scratch(), &info));
    EQUAL(info.modified, year_2100 * 1000 * MILLISECOND);
    OK(cw_file_open(&file, scratch(), O_RDONLY, 0));
    OK(cw_stream_close(file));
}

static int take_a_moment(void *group) {
    usleep(20000);
    return !group;
}

static int sleep_for_a_century(void *arg) {
    EQUAL(cw_sleep(HOUR * 24 * 365 * 100), CW_ECANCELED);
    return !!arg;
}

TASK_TEST(a_deadline_beyond_32_bits_of_seconds_neither_fails_nor_comes_early) {
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, sleep_for_a_century, NULL, NULL));
    OK(cw_offload(take_a_moment, group, NULL));
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
}

TASK_TEST(lengths_that_cannot_be_counted_are_refused) {
    cw_stream *near, *far;
    cw_chan *chan;
    size_t count = 1, size = 64 << 20;
    cw_slice parts[64];
    char *data = malloc(size);
    for (int i = 0; i < 64; i++)
        parts[i] = (cw_slice){data, size};
    OK(cw_stream_pair(&near, &far));
    EQUAL(cw_writev(near, parts, 64, &count), CW_EINVAL);
    EQUAL(count, 0);
    EQUAL(cw_write(near, data, (size_t)-2, NULL), CW_EINVAL);
    EQUAL(cw_read(far, data, (size_t)1 << 31, NULL), CW_EINVAL);
    EQUAL(cw_chan_create(&chan, 65536, 65536), CW_EINVAL);
    close_both(near, far);
    free(data);
}

static void *nothing(cw_coro *self, void *arg) {
    return arg ? self : NULL;
}

/* Returns how many there was room for. */
static int use_up_stacks(size_t size) {
    cw_coro *co;
    int count = 0, status;
    while ((status = cw_coro_create(&co, nothing, NULL, &(cw_options){.stack_size = size})) == 0)
        count++;
    EQUAL(status, -ENOMEM);
    return count;
}

TEST(stacks_take_at_most_half_of_the_address_space) {
    EQUAL(use_up_stacks(CW_STACK_MAX), 1);
    int count = use_up_stacks(16 << 20);
    CHECK(count > 32 && count < 64);
    for (int i = 0; i < 256; i++)
        CHECK(malloc(1 << 20));
}

TEST(stacks_leave_headroom_when_the_heap_has_most_of_the_address_space) {
    void *last = NULL, *block;
    while ((block = malloc(128 << 20)))
        last = block;
    free(last);
    CHECK(use_up_stacks(1 << 20) > 32);
    CHECK(malloc(2 << 20));
}

static int write_a_byte(void *fd) {
    return write(*(int *)fd, "x", 1) != 1;
}

/* An event says which registration of its descriptor it is for, but has only ten bits to do so. */
TASK_TEST(an_earlier_holder_of_a_number_wakes_no_one_1024_registrations_later) {
    int earlier[2], later[2];
    OK(pipe(earlier) | pipe(later));
    int number = earlier[0];
    TIMES_OUT(cw_fd_wait(number, CW_READ, NULL));
    CHECK(dup(number) >= 0);
    EQUAL(dup2(later[0], number), number);
    for (int i = 1; i < 1024; i++) {
        OK(cw_spawn_pt(NULL, write_a_byte, &later[1]));
        OK(cw_fd_wait(number, CW_READ, NULL));
        EQUAL(read(number, &(char){0}, 1), 1);
    }
    OK(cw_spawn_pt(NULL, write_a_byte, &earlier[1]));
    TIMES_OUT(cw_fd_wait(number, CW_READ, NULL));
    OK(cw_spawn_pt(NULL, write_a_byte, &later[1]));
    OK(cw_fd_wait(number, CW_READ, NULL));
}
