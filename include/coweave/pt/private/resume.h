/* The switch under the classic headers. Their functions differ in return type, so each says in
 * `if_lost` what to do about a bad resume point, or one inside the user's own switch.
 *
 * No variable of theirs has an initializer, since C++ would then refuse a `goto` into the body. */
#ifndef COWEAVE_PT_PRIVATE_RESUME_H
#define COWEAVE_PT_PRIVATE_RESUME_H

#include "../../pt.h"

/* clang-format off */
#define CW_PT_RESUME_(point, if_lost)                                                              \
    {                                                                                              \
        enum { cw_pt_base_ = CW_PT_NUMBER_ };                                                      \
        unsigned cw_pt_entry_;                                                                     \
        cw_pt_entry_ = CW_PT_CAST_(unsigned, point);                                               \
        switch (cw_pt_entry_) {                                                                    \
        default:                                                                                   \
            if_lost;                                                                               \
            break;                                                                                 \
        case 0:;

#define CW_PT_RESUME_END_ }}

/* Records this place and carries on. */
#define CW_PT_MARK_(point, if_lost) CW_PT_MARK_AT_(point, if_lost, CW_PT_NUMBER_)
#define CW_PT_MARK_AT_(point, if_lost, number)                                                     \
    {                                                                                              \
        (point) = CW_PT_INDEX_(number);                                                            \
        if (0) {                                                                                   \
        case CW_PT_INDEX_(number):                                                                 \
            if (cw_pt_entry_ != CW_PT_INDEX_(number)) {                                            \
                if_lost;                                                                           \
            }                                                                                      \
        }                                                                                          \
    }
/* clang-format on */

#endif
