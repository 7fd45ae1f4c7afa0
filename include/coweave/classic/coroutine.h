/* The names and the documented behaviour of Simon Tatham's coroutine.h. Put this folder on the
 * include path in place of his file.
 *
 * These functions return the user's values, so there is no way to report a bad resume point or a
 * failed allocation. Both abort, which is better than skipping the body. */
#ifndef COWEAVE_CLASSIC_COROUTINE_H
#define COWEAVE_CLASSIC_COROUTINE_H

#include <stdlib.h>

#include "../pt/private/resume.h"

/* clang-format off */
#define CW_CR_BEGIN_(point)                                                                        \
    { char cw_cr_arriving_; cw_cr_arriving_ = 0; (void)cw_cr_arriving_;                            \
      CW_PT_RESUME_(point, abort())
#define CW_CR_END_ CW_PT_RESUME_END_ }
#define CW_CR_SUSPEND_(point, leave)                                                               \
    do {                                                                                           \
        cw_cr_arriving_ = 1;                                                                       \
        CW_PT_MARK_(point, abort())                                                                \
        if (cw_cr_arriving_)                                                                       \
            leave;                                                                                 \
    } while (0)

/* With the state in static variables. Programs set scrLine, or ccrLine below, to 0 to start over. */
#define scrBegin static int scrLine; CW_CR_BEGIN_(scrLine)
#define scrReturn(value) CW_CR_SUSPEND_(scrLine, return (value))
#define scrReturnV CW_CR_SUSPEND_(scrLine, return)
#define scrFinish(value) CW_CR_END_ return (value)
#define scrFinishV CW_CR_END_ return

/* Re-entrant, with the state on the heap from the first call until the coroutine ends. */
typedef void *ccrContext;
#define ccrContParam void **ccrParam

#define ccrBeginContext struct ccrContextTag { int ccrLine
#define ccrEndContext(name) } *name = CW_CCR_CONTEXT_
#define CW_CCR_CONTEXT_ CW_PT_CAST_(struct ccrContextTag *, *ccrParam)

#define ccrBegin(name)                                                                             \
    if (!*ccrParam && !(*ccrParam = calloc(1, sizeof(struct ccrContextTag))))                      \
        abort();                                                                                   \
    name = CW_CCR_CONTEXT_;                                                                        \
    CW_CR_BEGIN_(name->ccrLine)

#define ccrReturn(value) CW_CR_SUSPEND_(CW_CCR_CONTEXT_->ccrLine, return (value))
#define ccrReturnV CW_CR_SUSPEND_(CW_CCR_CONTEXT_->ccrLine, return)

/* These free the context before they evaluate `value`. */
#define ccrStop(value) do { ccrAbort(*ccrParam); return (value); } while (0)
#define ccrStopV do { ccrAbort(*ccrParam); return; } while (0)
#define ccrFinish(value) CW_CR_END_ ccrStop(value)
#define ccrFinishV CW_CR_END_ ccrStopV

/* For the caller, to drop a coroutine that has not ended. */
#define ccrAbort(context) do { free(context); (context) = NULL; } while (0)
/* clang-format on */

#endif
