/* A protothread that cancels a handler whose client has gone.
 *
 * A client that has closed, and one that has only finished sending, both show as the end of the
 * stream. Only writing tells them apart, for the first answers with a reset. So the bytes that
 * every response begins with are sent early. */
#include "gateway.h"

/* Most handlers are done within this, and so cost no system call here. */
#define INTERVAL (50 * MILLISECOND)

int hangup_watch_step(void *state) {
    struct hangup_watch *watch = state;
    int status;
    CW_PT_BEGIN(&watch->pt);
    name_task("hang-up watch");
    do {
        CW_PT_AWAIT(&watch->pt, status, cw_sleep(INTERVAL));
        CW_PT_AWAIT(&watch->pt, status, cw_fd_wait(cw_stream_fd(watch->stream), CW_READ, NULL));
        if (status < 0)
            CW_PT_EXIT(0); /* The handler is done, or must do without a watch. */
        /* A write that fails shows as a reset too. */
        if (watch->sent == 0 && client_ending(watch->stream) != STILL_SENDING)
            CW_PT_AWAIT(
                &watch->pt, status,
                cw_write(watch->stream, RESPONSE_START, sizeof RESPONSE_START - 1, &watch->sent));
    } while (client_ending(watch->stream) != RESET);
    TRACE("protothread", "the client has hung up: cancelling its handler");
    watch->gone = true;
    cw_group_cancel(watch->group);
    CW_PT_END(&watch->pt);
}
