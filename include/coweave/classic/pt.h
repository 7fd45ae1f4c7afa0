/* The names and the documented behaviour of Adam Dunkels' protothreads, version 1.4. Put this
 * folder on the include path in place of theirs. */
#ifndef COWEAVE_CLASSIC_PT_H
#define COWEAVE_CLASSIC_PT_H

#include "lc.h"

struct pt {
    lc_t lc;
};

#define PT_WAITING 0
#define PT_YIELDED 1
#define PT_EXITED 2
#define PT_ENDED 3

/* An addition: a bad resume point, where the original skips to the end. Its low bits are those of
 * PT_ENDED, because programs join results with `&`. */
#define PT_INVALID 127

#define PT_THREAD(name_and_parameters) char name_and_parameters
#define PT_INIT(pt) LC_INIT((pt)->lc)
#define PT_SCHEDULE(call) ((call) < PT_EXITED)

/* Programs write these two with a semicolon and without. PT_YIELD_FLAG is 1 in a step until it
 * comes to a yield: programs use it in wait macros of their own. */
/* clang-format off */
#define PT_BEGIN(pt)                                                                               \
    { char PT_YIELD_FLAG; PT_YIELD_FLAG = 1; (void)PT_YIELD_FLAG;                                  \
      CW_LC_RESUME_((pt)->lc, return PT_INVALID)
#define PT_END(pt) LC_END((pt)->lc); CW_PT_REWIND_(pt, PT_ENDED); }
/* clang-format on */

#define PT_EXIT(pt) CW_PT_REWIND_(pt, PT_EXITED)
#define PT_RESTART(pt) CW_PT_REWIND_(pt, PT_WAITING)

#define PT_WAIT_WHILE(pt, condition) PT_WAIT_UNTIL(pt, !(condition))
#define PT_WAIT_UNTIL(pt, condition)                                                               \
    do {                                                                                           \
        CW_LC_SET_((pt)->lc, return PT_INVALID);                                                   \
        if (!(condition))                                                                          \
            return PT_WAITING;                                                                     \
    } while (0)

/* Yields at least once. */
#define PT_YIELD(pt) PT_YIELD_UNTIL(pt, 1)
#define PT_YIELD_UNTIL(pt, condition)                                                              \
    do {                                                                                           \
        PT_YIELD_FLAG = 0;                                                                         \
        CW_LC_SET_((pt)->lc, return PT_INVALID);                                                   \
        if (!PT_YIELD_FLAG || !(condition))                                                        \
            return PT_YIELDED;                                                                     \
    } while (0)

/* A child that has lost its place has not done its work, so the parent must not go on. */
#define PT_WAIT_THREAD(pt, call)                                                                   \
    do {                                                                                           \
        int cw_pt_child_;                                                                          \
        PT_WAIT_UNTIL(pt, !PT_SCHEDULE(cw_pt_child_ = (call)));                                    \
        if (cw_pt_child_ == PT_INVALID)                                                            \
            return PT_INVALID;                                                                     \
    } while (0)

#define PT_SPAWN(pt, child, call)                                                                  \
    do {                                                                                           \
        PT_INIT(child);                                                                            \
        PT_WAIT_THREAD(pt, call);                                                                  \
    } while (0)

#define CW_PT_REWIND_(pt, result)                                                                  \
    do {                                                                                           \
        PT_INIT(pt);                                                                               \
        return result;                                                                             \
    } while (0)

#endif
