/* Reading cached files, beside the bare system calls and tokio.
 *
 * usage: files TOKIO_PROGRAM FOLDER...
 * It makes its files in each folder in turn. */
#include "rounds.h"
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 1024, SMALL = 1000, CALLS = 20000 };
static char page[PAGE], large_path[4096], small_path[4096];
static char **arguments;

/* Every page in turn, in an order that is not the file's. */
static int64_t offset_of(int call) {
    return (int64_t)(call * 389 % PAGES) * PAGE;
}

static double since(double start) {
    return (nanoseconds(CLOCK_MONOTONIC) - start) / CALLS;
}

static double bare_pread(void) {
    int fd = open(large_path, O_RDONLY);
    double start = nanoseconds(CLOCK_MONOTONIC);
    for (int i = 0; i < CALLS; i++)
        check(pread(fd, page, PAGE, offset_of(i)) == PAGE);
    close(fd);
    return since(start);
}

static double read_pages(int seeks) {
    cw_stream *file;
    size_t count;
    check(cw_file_open(&file, large_path, O_RDONLY, 0) == 0);
    double start = nanoseconds(CLOCK_MONOTONIC);
    for (int i = 0; i < CALLS; i++) {
        int failed = seeks ? cw_file_seek(file, offset_of(i), SEEK_SET, NULL) ||
                                 cw_read(file, page, PAGE, &count)
                           : cw_file_read_at(file, page, PAGE, (uint64_t)offset_of(i), &count);
        check(!failed && count == PAGE);
    }
    cw_stream_close(file);
    return since(start);
}

static double seek_and_read(void) {
    return read_pages(1);
}

static double read_at(void) {
    return read_pages(0);
}

static double bare_open(void) {
    double start = nanoseconds(CLOCK_MONOTONIC);
    for (int i = 0; i < CALLS; i++) {
        int fd = open(small_path, O_RDONLY);
        check(read(fd, page, PAGE) == SMALL && close(fd) == 0);
    }
    return since(start);
}

static double open_and_read(void) {
    double start = nanoseconds(CLOCK_MONOTONIC);
    for (int i = 0; i < CALLS; i++) {
        cw_stream *file;
        size_t count;
        check(cw_file_open(&file, small_path, O_RDONLY, 0) == 0);
        check(cw_read(file, page, PAGE, &count) == 0 && count == SMALL);
        check(cw_stream_close(file) == 0);
    }
    return since(start);
}

static double tokio(const char *work, const char *path) {
    cw_process *child;
    cw_stream *output;
    cw_process_options options = {.output = {.mode = CW_STDIO_PIPE, .stream = &output}};
    char line[64];
    check(cw_process_spawn(&child, (const char *[]){arguments[1], work, path, NULL}, &options) ==
          0);
    check(cw_read_line(output, line, sizeof line, NULL) == 0);
    cw_stream_close(output), cw_process_close(child);
    return atof(line);
}

static void row(const char *work, const char *folder, double (*ours)(void), double (*bare)(void),
                double peer) {
    double took[2];
    compare(ours, bare, took);
    printf("| %s | %s | %.0f | %.0f | %.2f | %.0f | %.2f |\n", work, folder, took[0], took[1],
           took[0] / took[1], peer, took[0] / peer);
}

static void make_file(char path[4096], const char *folder, size_t piece, int pieces) {
    snprintf(path, 4096, "%s/coweave-XXXXXX", folder);
    int fd = mkstemp(path);
    while (pieces--)
        check(write(fd, page, piece) == (ssize_t)piece);
    check(fsync(fd) == 0 && close(fd) == 0);
}

static int table(void *arg) {
    puts("| ns for each, on a cached file | in | coweave | system calls | ratio | tokio | ratio |");
    puts("|---|---|---|---|---|---|---|");
    for (char **folder = arguments + 2; *folder; folder++) {
        const char *name = strrchr(*folder, '/') ? strrchr(*folder, '/') + 1 : *folder;
        make_file(large_path, *folder, PAGE, PAGES);
        make_file(small_path, *folder, SMALL, 1);
        double peer = tokio("seek", large_path);
        row("seek and read 4 KiB", name, seek_and_read, bare_pread, peer);
        row("read 4 KiB at an offset", name, read_at, bare_pread, peer);
        row("open, read and close", name, open_and_read, bare_open, tokio("open", small_path));
        unlink(large_path), unlink(small_path);
    }
    return arg != NULL;
}

int main(int argc, char **argv) {
    if (argc < 3)
        return fputs("usage: files TOKIO_PROGRAM FOLDER...\n", stderr), 2;
    arguments = argv;
    return cw_run(table, NULL) != 0;
}
