/* Writing a response to a client that may be slow: each piece has --client-timeout.
 *
 * We see only what the client's kernel takes, and that comes in bursts even if the client reads
 * steadily. So time that a piece did not use is kept for later ones, up to a limit. */
#include "gateway.h"

enum {
    PIECE = 65536,
    /* The two kernels take about this much for a client that reads nothing, so it earns no time. */
    BUFFERED = 3 * PIECE,
    MAX_SAVED_TIMEOUTS = 16,
};

static int send_in_pieces(cw_stream *stream, const struct text *out, size_t sent, cw_scope *scope) {
    const int64_t timeout = options.client_timeout;
    /* Any longer one is as good as none, and would overflow. */
    const bool has_timeout = timeout > 0 && timeout < INT64_MAX / (2 * MAX_SAVED_TIMEOUTS);
    int status = out->length > PIECE ? limit_unsent_bytes(stream, PIECE) : 0;
    int64_t deadline = 0;
    for (size_t count; status == 0 && sent < out->length; sent += count) {
        if (has_timeout) {
            int64_t now = cw_now(), saved = sent > BUFFERED ? deadline - now : 0;
            if (saved > MAX_SAVED_TIMEOUTS * timeout)
                saved = MAX_SAVED_TIMEOUTS * timeout;
            deadline = now + timeout + (saved > 0 ? saved : 0);
            cw_scope_set_timeout(scope, deadline - now);
        }
        count = out->length - sent < PIECE ? out->length - sent : PIECE;
        status = cw_write(stream, out->bytes + sent, count, NULL);
    }
    return status;
}

int send_response(cw_stream *stream, const struct text *out, size_t sent) {
    /* Past the deadline for draining, a 503 still gets a moment to go out. */
    bool late = cw_task_cancelled();
    cw_scope *scope;
    int status = cw_scope_enter(&scope, late ? GRACE_PERIOD : CW_FOREVER, late ? CW_SHIELD : 0);
    if (status < 0)
        return status;
    status = late ? cw_write(stream, out->bytes + sent, out->length - sent, NULL)
                  : send_in_pieces(stream, out, sent, scope);
    return cw_scope_exit(scope) == CW_ETIMEDOUT ? CW_ETIMEDOUT : status;
}
