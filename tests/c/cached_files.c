/* What the kernel has cached of a file needs no worker, and what it has not never blocks the loop.
 */
#include "gate.h"
#include "streams.h"
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { PAGE = 4096, SIZE = 2 << 20 };
static char *contents, got[PAGE];

/* The reads that may block: the library must make them on workers alone. */
static pthread_t loop_thread;
static atomic_int is_watching, blocking_reads;

static void note_blocking_read(void) {
    if (is_watching) {
        CHECK(!pthread_equal(pthread_self(), loop_thread));
        blocking_reads++;
        pass_gate();
    }
}

ssize_t read(int fd, void *buffer, size_t capacity) {
    if (capacity >= PAGE)
        note_blocking_read();
    return syscall(SYS_read, fd, buffer, capacity);
}

ssize_t pread64(int fd, void *buffer, size_t capacity, off64_t offset) {
    note_blocking_read();
    return preadv(fd, &(struct iovec){buffer, capacity}, 1, offset);
}

/* Under the working directory, since /tmp may be in memory, where no file is ever cold. */
static char path[] = "cached-files-XXXXXX";

static void remove_file(void) {
    unlink(path);
}

static cw_stream *open_file(int flags) {
    cw_stream *file;
    OK(cw_file_open(&file, path, flags, 0));
    return file;
}

/* Makes the file, and returns a descriptor of the test's own. */
static int make_file(void) {
    int fd = mkstemp(path);
    atexit(remove_file);
    EQUAL(write(fd, contents = patterned(SIZE), SIZE), SIZE);
    OK(cw_stream_close(open_file(O_RDONLY))); /* A worker looks at each file system once. */
    loop_thread = pthread_self();
    is_watching = 1;
    return fd;
}

static void expect_page(cw_stream *file, size_t offset) {
    OK(cw_file_seek(file, (int64_t)offset, SEEK_SET, NULL));
    OK(cw_read_exact(file, got, 1, NULL));
    OK(cw_read_exact(file, got + 1, PAGE - 1, NULL));
    OK(memcmp(got, contents + offset, PAGE));
}

static int has_paused;

static int note_pause(void *arg) {
    has_paused = 1;
    return arg != NULL;
}

/* Whether the task gives way during `call`, as it does for a worker. */
#define WAITS(call)                                                                                \
    (OK(cw_pause()), has_paused = 0, OK(cw_spawn(NULL, note_pause, NULL, NULL)), OK(call),         \
     has_paused)

TASK_TEST(a_cached_file_needs_no_worker_where_the_system_can_tell) {
    int fd = make_file();
    struct open_how how = {.resolve = RESOLVE_CACHED};
    int can_read = syscall(SYS_preadv2, fd, &(struct iovec){got, 1}, 1L, 0L, 0L, RWF_NOWAIT) == 1;
    int can_open = syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how) >= 0;
    char *absolute = realpath(path, NULL);
    cw_stream *file;
    size_t count;
    for (int i = 0; i < 2; i++) {
        EQUAL(WAITS(cw_file_open(&file, i ? absolute : path, O_RDONLY, 0)), !can_open);
        CHECK(!WAITS(cw_file_seek(file, 5, SEEK_SET, NULL)));
        EQUAL(WAITS(cw_read(file, got, PAGE, &count)), !can_read);
        CHECK(count == PAGE && memcmp(got, contents + 5, PAGE) == 0);
        EQUAL(WAITS(cw_file_read_at(file, got, PAGE, SIZE - 9, &count)), !can_read);
        CHECK(count == 9 && memcmp(got, contents + SIZE - 9, 9) == 0);
        int lent = cw_stream_fd(file);
        EQUAL(lseek(lent, 0, SEEK_CUR), 5 + PAGE);
        EQUAL(fcntl(lent, F_GETFL) & O_NONBLOCK, 0);
        EQUAL(fcntl(lent, F_GETFD), FD_CLOEXEC);
        OK(cw_stream_close(file));
    }
    free(absolute);
}

static int read_page(waiter *w) {
    size_t count = PAGE;
    int status = w->number ? cw_file_read_at(w->pointer, got, PAGE, SIZE / 2, &count)
                           : cw_read(w->pointer, got, PAGE, &count);
    CHECK(status != 0 || (count > 0 && memcmp(got, contents + SIZE / 2, count) == 0));
    return status;
}

static int is_cached(int fd) {
    unsigned char pages[PAGE];
    void *mapped = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, SIZE / 2);
    CHECK(mapped != MAP_FAILED);
    OK(mincore(mapped, PAGE, pages));
    OK(munmap(mapped, PAGE));
    return pages[0] & 1;
}

WAIT_TEST(a_cold_file_is_read_by_a_worker_while_the_loop_goes_on) {
    int fd = make_file();
    OK(fsync(fd));
    for (int is_at_offset = 0; is_at_offset < 2; is_at_offset++) {
        waiter w = {.wait = read_page, .pointer = open_file(O_RDONLY), .number = is_at_offset};
        cw_group *group = open_group(0, 0);
        shut_gate();
        /* Asking for a cold page starts its read, and a fast disk may finish before the answer. */
        const int64_t give_up = cw_now() + 45000 * MILLISECOND;
        for (int tries = 0; tries == 0 || w.done; tries++) {
            CHECK(cw_now() < give_up);
            OK(cw_file_seek(w.pointer, SIZE / 2, SEEK_SET, NULL));
            for (int i = 0; is_cached(fd); i++) {
                CHECK(i < 1000); /* It fails if the working directory is in memory. */
                OK(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
                OK(cw_sleep(MILLISECOND));
            }
            w.done = 0, w.pt = (cw_pt){0};
            start_waiter(group, &w);
        }
        await_worker_at_gate(); /* This sleeps, so the loop is running. */
        CHECK(!w.done);
        open_gate();
        OK(cw_group_join(group));
        OK(w.status);
        expect_page(w.pointer, 77);
        OK(cw_stream_close(w.pointer));
    }
}

TASK_TEST(the_position_passes_between_the_loop_and_the_workers) {
    int fd = make_file();
    uint64_t at, size;
    cw_stream *file = open_file(O_RDWR);
    expect_page(file, 100);
    send_text(file, "new");
    memcpy(contents + 100 + PAGE, "new", 3);
    OK(cw_file_seek(file, -3, SEEK_CUR, &at));
    EQUAL(at, 100 + PAGE);
    expect_page(file, at);
    EQUAL(cw_file_seek(file, -SIZE, SEEK_CUR, NULL), -EINVAL);
    OK(cw_file_seek(file, SIZE + 1, SEEK_SET, NULL));
    AT_END(file);
    EQUAL(write(fd, "+grown\n", 7), 7);
    NEXT_LINE(file, "grown");
    OK(cw_file_size(file, &size));
    EQUAL(size, SIZE + 7);
    OK(ftruncate(fd, 10));
    OK(cw_file_seek(file, 20, SEEK_SET, NULL));
    AT_END(file);
    OK(cw_stream_close(file));
}

/* Makes the two calls fail from now on. An emulator that has no filters does not have the calls
 * either. */
static void refuse_calls(int error) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_preadv2, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat2, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned)error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, steps}, 0, 0) != 0)
        CHECK(syscall(SYS_preadv2, -1, NULL, 0, 0, 0, 0) < 0 && errno == ENOSYS);
}

TASK_TEST(a_system_that_refuses_the_calls_gets_workers) {
    make_file();
    for (int i = 0; i < 3; i++) {
        refuse_calls((int[]){EOPNOTSUPP, EPERM, ENOSYS}[i]); /* The latest filter's error wins. */
        cw_stream *file = open_file(O_RDONLY);
        blocking_reads = 0;
        expect_page(file, 12345);
        expect_page(file, 5);
        EQUAL(blocking_reads, 2);
        OK(cw_stream_close(file));
    }
}

TASK_TEST(a_file_system_that_is_not_known_to_be_local_gets_workers) {
    cw_stream *file;
    make_file();
    for (int i = 0; i < 2; i++) {
        CHECK(WAITS(cw_file_open(&file, "/proc/version", O_RDONLY, 0)));
        CHECK(WAITS(cw_read(file, got, PAGE, NULL)));
        OK(cw_stream_close(file));
    }
}
