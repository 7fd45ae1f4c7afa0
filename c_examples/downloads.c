/* Parallel downloads through libcurl's multi interface: downloads FOLDER URL...
 *
 * The Nth URL becomes FOLDER/N. libcurl says which descriptors it wants and for how long, and one
 * task waits for just that. Other tasks share the loop: here, one that cancels on SIGINT or
 * SIGTERM.
 *
 *     cc downloads.c $(pkg-config --cflags --libs coweave libcurl) */
#include <coweave.h>
#include <curl/curl.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct download {
    const char *url;
    char path[4096];
    FILE *file;
    CURL *easy;
};

static CURLM *multi;
static cw_fd_entry *sockets; /* Indexed by descriptor. An entry with no events is passed over. */
static size_t socket_count;
static int64_t alarm_at = CW_FOREVER;
static int saved;

static int on_socket(CURL *easy, curl_socket_t fd, int what, void *unused, void *also_unused) {
    (void)easy, (void)unused, (void)also_unused;
    if ((size_t)fd >= socket_count) {
        cw_fd_entry *more = realloc(sockets, ((size_t)fd + 1) * sizeof *more);
        if (!more)
            return -1;
        for (sockets = more; socket_count <= (size_t)fd; socket_count++)
            sockets[socket_count] = (cw_fd_entry){0};
    }
    uint32_t events = (what & CURL_POLL_IN ? CW_READ : 0) | (what & CURL_POLL_OUT ? CW_WRITE : 0);
    sockets[fd] = (cw_fd_entry){.fd = fd, .events = events};
    return 0;
}

static int on_timer(CURLM *unused, long milliseconds, void *also_unused) {
    (void)unused, (void)also_unused;
    alarm_at = milliseconds < 0 ? CW_FOREVER : cw_now() + milliseconds * INT64_C(1000000);
    return 0;
}

/* Waits for whatever libcurl asked for, and tells it what happened. */
static int step(int *running) {
    cw_scope *alarm;
    int status = cw_scope_enter(&alarm, alarm_at == CW_FOREVER ? alarm_at : alarm_at - cw_now(), 0);
    if (status < 0)
        return status;
    status = cw_fd_wait_many(sockets, socket_count);
    if (cw_scope_exit(alarm) == CW_ETIMEDOUT) {
        alarm_at = CW_FOREVER;
        if (curl_multi_socket_action(multi, CURL_SOCKET_TIMEOUT, 0, running))
            return -EIO;
        return cw_pause(); /* A deadline that had passed already let no one else run. */
    }
    for (size_t fd = 0; fd < socket_count && status == 0; fd++) {
        uint32_t ready = sockets[fd].ready;
        int events =
            (ready & CW_READ ? CURL_CSELECT_IN : 0) | (ready & CW_WRITE ? CURL_CSELECT_OUT : 0);
        if (events && curl_multi_socket_action(multi, (curl_socket_t)fd, events, running))
            status = -EIO;
    }
    return status;
}

/* Keeps the file only if it is whole. */
static void finish(struct download *download, const char *problem) {
    curl_multi_remove_handle(multi, download->easy);
    curl_easy_cleanup(download->easy);
    if (fclose(download->file) != 0 && !problem)
        problem = strerror(errno);
    download->file = NULL;
    if (problem) {
        remove(download->path);
        fprintf(stderr, "%s: %s\n", download->url, problem);
    } else {
        printf("%s: saved as %s\n", download->url, download->path);
        saved++;
    }
}

static void start(struct download *download) {
    if (!(download->file = fopen(download->path, "wbx"))) {
        perror(download->path);
        return;
    }
    CURL *easy = download->easy = curl_easy_init();
    curl_easy_setopt(easy, CURLOPT_URL, download->url);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, download->file);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, download);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, 20L);
    CURLMcode code = curl_multi_add_handle(multi, easy);
    if (code != CURLM_OK)
        finish(download, curl_multi_strerror(code));
}

static int cancel_on_signal(void *group) {
    cw_signals *signals;
    int number, status = cw_signals_open(&signals, (int[]){SIGINT, SIGTERM}, 2);
    if (status < 0)
        return status;
    if ((status = cw_signals_wait(signals, &number)) == 0)
        cw_group_cancel(group);
    cw_signals_close(signals);
    return status;
}

static int download_all(void *downloads) {
    cw_group *group;
    int running = 0, status = cw_group_open(&group, 0, 0);
    if (status < 0)
        return status;
    if ((status = cw_spawn(group, cancel_on_signal, group, NULL)) == 0)
        status = cw_pause(); /* It must catch the signals before there is a file to remove. */
    for (struct download *download = downloads; download->url; download++) {
        start(download);
        running += download->file != NULL;
    }
    while (status == 0 && running > 0) {
        status = step(&running);
        int left;
        for (CURLMsg *done; (done = curl_multi_info_read(multi, &left));) {
            char *download;
            curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &download);
            CURLcode code = done->data.result;
            finish((struct download *)download, code ? curl_easy_strerror(code) : NULL);
        }
    }
    for (struct download *download = downloads; download->url; download++)
        if (download->file)
            finish(download, cw_strerror(status));
    cw_group_cancel(group);
    return cw_group_join(group);
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: downloads FOLDER URL...\n", stderr);
        return 2;
    }
    int count = argc - 2;
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(multi = curl_multi_init()))
        return 1;
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timer);

    struct download *downloads = calloc((size_t)count + 1, sizeof *downloads);
    for (int i = 0; downloads && i < count; i++) {
        downloads[i].url = argv[i + 2];
        snprintf(downloads[i].path, sizeof downloads[i].path, "%s/%d", argv[1], i + 1);
    }
    int status = downloads ? cw_run(download_all, downloads) : -ENOMEM;
    if (status < 0)
        fprintf(stderr, "downloads: %s\n", cw_strerror(status));

    curl_multi_cleanup(multi);
    curl_global_cleanup();
    free(downloads);
    free(sockets);
    return saved != count;
}
