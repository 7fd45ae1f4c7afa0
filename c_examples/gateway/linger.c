/* Closing a connection in stages (RFC 9112, section 9.6). Closing it with bytes unread would reset
 * it, which can destroy the response on its way. */
#include "http.h"

#define LINGER INT64_C(1000000000)

void http_linger(cw_stream *stream) {
    cw_scope *deadline;
    if (cw_scope_enter(&deadline, LINGER, 0) < 0)
        return;
    char unwanted[4096];
    size_t count;
    if (cw_stream_shutdown(stream, CW_WRITE) == 0) /* With TLS this sends, and so may wait. */
        while (cw_read(stream, unwanted, sizeof unwanted, &count) == 0 && count > 0)
            continue;
    cw_scope_exit(deadline);
}
