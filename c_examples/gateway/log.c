/* The log, on standard error: seconds since the start, the kind of task and its number, the text.
 * On a pool's thread the number follows that of the loop, as in #0.7. */
#include "gateway.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void log_line(const char *who, const char *format, ...) {
    static int64_t start; /* The first line comes before any thread. */
    if (!start)
        start = cw_now();
    char loop[16] = "";
    if (cw_loop_index() >= 0)
        snprintf(loop, sizeof loop, "%d.", cw_loop_index());
    flockfile(stderr);
    fprintf(stderr, "%8.3f  %-11s #%s%-3" PRIu64 " ", (double)(cw_now() - start) / SECOND, who,
            loop, cw_task_id());
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    fflush(stderr); /* Windows has no buffering by lines. */
    funlockfile(stderr);
}
