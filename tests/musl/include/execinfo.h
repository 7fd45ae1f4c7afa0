/* glibc's backtrace(), which musl lacks, made of the unwinder's own call. */
#ifndef EXECINFO_H
#define EXECINFO_H

#include <unwind.h>

struct backtrace_room {
    void **next, **end;
};

static inline _Unwind_Reason_Code backtrace_add(struct _Unwind_Context *frame, void *context) {
    struct backtrace_room *room = (struct backtrace_room *)context;
    if (room->next == room->end)
        return _URC_END_OF_STACK;
    *room->next++ = (void *)_Unwind_GetIP(frame);
    return _URC_NO_REASON;
}

static inline int backtrace(void **frames, int size) {
    struct backtrace_room room = {frames, frames + size};
    _Unwind_Backtrace(backtrace_add, &room);
    return (int)(room.next - frames);
}

#endif
