/* Protothreads: functions that suspend and resume on two bytes of state, with no stack.
 *
 * This file stands alone. It is C89 and C++98, includes nothing, and only CW_PT_AWAIT needs a
 * library. Names that end in an underscore are private.
 *
 *     struct counter { cw_pt pt; int i; };    // zeroed: at the start
 *
 *     int count(struct counter *c) {          // each call is one step
 *         CW_PT_BEGIN(&c->pt);
 *         for (c->i = 0; c->i < 3; c->i++)    // locals do not survive a suspension
 *             CW_PT_YIELD(&c->pt);
 *         CW_PT_END(&c->pt);
 *     }
 *
 * A suspension inside a `switch` of your own fails to compile or gives CW_PT_INVALID. To make it
 * work, define CW_PT_COMPUTED_GOTO before including this file (GCC, Clang, tcc).
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0 */
#ifndef COWEAVE_PT_H
#define COWEAVE_PT_H

/* In recent Clang, -Wpedantic reports each use of __COUNTER__ outside a system header. */
#if defined(__clang__) && defined(__has_warning)
#if __has_warning("-Wc2y-extensions") && __INCLUDE_LEVEL__ > 0
#pragma clang system_header
#endif
#endif

typedef struct cw_pt {
    unsigned short point_;
} cw_pt;

/* What a step returns. Any other value is the result given to CW_PT_EXIT. */
#define CW_PT_DONE 0
#define CW_PT_WAITING 32753
#define CW_PT_YIELDED 32754
#define CW_PT_INVALID (-4111) /* the resume point is not one of this function's */

/* What a library wait returns to CW_PT_AWAIT until it is over. */
#define CW_PENDING 32752

/* Whether a step that returned `status` is to be followed by another. */
#define CW_PT_ALIVE(status) (CW_PT_CAST_(unsigned, status) - CW_PT_WAITING < 2u)

/* Puts a protothread at its start, as zeroing it does. */
#define CW_PT_INIT(pt) ((void)((pt)->point_ = 0))

/* Call between steps: the next step runs the CW_PT_CLEANUP section, if there is one, and ends. A
 * protothread that never started just ends; one that is cleaning up already carries on. */
#define CW_PT_STOP(pt)                                                                             \
    do {                                                                                           \
        if ((pt)->point_ == 0)                                                                     \
            (pt)->point_ = CW_PT_ENDED_;                                                           \
        else if ((pt)->point_ < CW_PT_FIRST_CLEANUP_)                                              \
            (pt)->point_ = CW_PT_STOPPED_;                                                         \
    } while (0)

/* Opens the body of a function that returns int. Code before it runs on every step, and may
 * `goto` a label in the body. */
#define CW_PT_BEGIN(pt) CW_PT_ENTER_ CW_PT_SWITCH_(pt) CW_PT_BODY_

/* Closes the body and returns CW_PT_DONE, as every later step does. */
#define CW_PT_END(pt) CW_PT_CLOSE_(pt, CW_PT_NUMBER_)

/* Returns CW_PT_YIELDED. The next step goes on from here. */
#define CW_PT_YIELD(pt) CW_PT_SUSPEND_(pt, CW_PT_YIELDED)

/* Assigns `value` to the lvalue `out`, and yields. */
#define CW_PT_YIELD_VALUE(pt, out, value)                                                          \
    do {                                                                                           \
        (out) = (value);                                                                           \
        CW_PT_YIELD(pt);                                                                           \
    } while (0)

/* Tests `condition` at once and on each later step, returning CW_PT_WAITING meanwhile. */
#define CW_PT_WAIT_UNTIL(pt, condition) CW_PT_WAIT_WHILE(pt, !(condition))
#define CW_PT_WAIT_WHILE(pt, condition)                                                            \
    while (condition)                                                                              \
    CW_PT_SUSPEND_(pt, CW_PT_WAITING)

/* Runs another protothread from its start to its end, suspending whenever it does. `child` points
 * to its cw_pt, `call` is one step of it, and the int lvalue `status` gets its result. */
#define CW_PT_CALL(pt, child, status, call)                                                        \
    do {                                                                                           \
        CW_PT_INIT(child);                                                                         \
        CW_PT_JOIN(pt, status, call);                                                              \
    } while (0)

/* The same for a child that is under way, such as one that was just stopped. */
#define CW_PT_JOIN(pt, status, call)                                                               \
    while ((void)((status) = (call)), CW_PT_ALIVE(status))                                         \
    CW_PT_SUSPEND_(pt, status)

/* In a task on a loop: repeats `call`, which is one library wait, until it is over. The int lvalue
 * `status` gets its result. The arguments must be the same on every step. */
#define CW_PT_AWAIT(pt, status, call)                                                              \
    CW_PT_WAIT_WHILE(                                                                              \
        pt,                                                                                        \
        ((void)((status) = cw_pt_await_end((cw_pt_await_begin_at(__FILE__, __LINE__), (call)))),   \
         (status) == CW_PENDING))

/* Returns `result` at once, with no clean-up. It does not touch the state, which may have been
 * freed, so the caller must not step again without CW_PT_INIT or CW_PT_STOP. */
#define CW_PT_EXIT(result) return (result)

/* Yields. The next step begins at the start. */
#define CW_PT_RESTART(pt) return (CW_PT_INIT(pt), CW_PT_YIELDED)

/* Begins the last section of the body, which runs once: when the code above reaches it, or after
 * CW_PT_STOP. It stands outside any block, and may suspend. */
/* clang-format off */
#define CW_PT_CLEANUP(pt)                                                                          \
        (void)0;                                                                                   \
    } while (0);                                                                                   \
    if (0) {                                                                                       \
    case CW_PT_STOPPED_:;                                                                          \
    }                                                                                              \
    do {                                                                                           \
        CW_PT_MARK_CLEANUP_;                                                                       \
        (pt)->point_ = CW_PT_ENDED_
/* clang-format on */

/* ---- The rest is private. ---- */

#ifdef __cplusplus
#define CW_PT_CAST_(type, value) static_cast<type>(value)
extern "C" {
#else
#define CW_PT_CAST_(type, value) ((type)(value))
#endif
void cw_pt_await_begin_at(const char *file, unsigned line);
int cw_pt_await_end(int status);
#ifdef __cplusplus
}
#endif

/* A statement that fails to compile, naming `complaint`, unless `condition` holds. */
/* clang-format off */
#define CW_PT_REQUIRE_(condition, complaint)                                                       \
    { typedef char complaint[(condition) ? 1 : -1]; (void)sizeof(complaint); } (void)0
/* clang-format on */

/* The values of point_. 0 is the start, and the suspensions of a function count up from there, so
 * they make a dense jump table and are the same in every file that includes the function. */
#define CW_PT_RUNNING_ 0x1FFF
#define CW_PT_FIRST_CHECKPOINT_ 0x2000
#define CW_PT_FIRST_CLEANUP_ 0x4000
#define CW_PT_STOPPED_ 0x7C5A
#define CW_PT_ENDED_ 0x7CA5

/* __LINE__ is the last resort: it is the same for two yields on a line, and under MSVC's /ZI it is
 * not a constant. */
#ifdef __COUNTER__
#define CW_PT_NUMBER_ __COUNTER__
#define CW_PT_INDEX_(number) (number - cw_pt_base_)
#else
#define CW_PT_NUMBER_ __LINE__
#define CW_PT_INDEX_(number) (number - cw_pt_base_ + 1)
#endif
#define CW_PT_POINT_(number) (CW_PT_INDEX_(number) + CW_PT_IN_CLEANUP_ * CW_PT_FIRST_CLEANUP_)

/* CW_PT_STOP must not begin a clean-up twice, so the points in that section have a range of their
 * own. The section tells them by hiding a name, of the kind that -Wshadow lets pass. */
#if defined(__clang__) || (defined(__GNUC__) && !defined(__cplusplus))
/* clang-format off */
struct cw_pt_section_ { char size[1]; };
#define CW_PT_MARK_CLEANUP_ struct cw_pt_section_ { char size[64]; }
/* clang-format on */
#define CW_PT_IN_CLEANUP_ (sizeof(struct cw_pt_section_) >= 64)
#else
enum { cw_pt_section_ = 0 };
#define CW_PT_MARK_CLEANUP_ enum { cw_pt_section_ = 1 }
#define CW_PT_IN_CLEANUP_ (cw_pt_section_ + 0)
#endif

/* Left alone, the optimiser merges neighbouring suspensions and picks the next point without a
 * branch. The processor then has no history to predict the next resume from, and mispredicts.
 * This emits no instruction, but differs for each suspension. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__OPTIMIZE_SIZE__)
#define CW_PT_KEEP_APART_(number) __asm__ __volatile__("" : : "i"(number))
#else
#define CW_PT_KEEP_APART_(number) (void)0
#endif

/* Keeps the tests for an ended or a bad point out of the way of a resume. */
#if defined(__GNUC__) && __GNUC__ >= 5 && !defined(__clang__)
/* clang-format off */
#define CW_PT_RARE_                                                                                \
    __extension__({                                                                                \
        __label__ cw_pt_rare_;                                                                     \
    cw_pt_rare_: __attribute__((__cold__, __unused__));                                            \
        CW_PT_KEEP_APART_(0);                                                                      \
    })
/* clang-format on */
#else
#define CW_PT_RARE_ CW_PT_KEEP_APART_(0)
#endif

/* A `goto` from before the body skips all this. So no variable has an initializer, which C++ would
 * refuse, and none is read by a step that has not set it. */
/* clang-format off */
#define CW_PT_ENTER_                                                                               \
    {                                                                                              \
        enum { cw_pt_base_ = CW_PT_NUMBER_ };                                                      \
        unsigned cw_pt_entry_;                                                                     \
        CW_PT_LOCALS_

#define CW_PT_SWITCH_(pt)                                                                          \
        cw_pt_entry_ = (pt)->point_;                                                               \
        CW_PT_BEFORE_SWITCH_                                                                       \
        switch (cw_pt_entry_) {                                                                    \
        default:                                                                                   \
            CW_PT_RARE_;                                                                           \
            if (cw_pt_entry_ != CW_PT_ENDED_ && cw_pt_entry_ != CW_PT_STOPPED_)                    \
                return CW_PT_INVALID;                                                              \
            break;

#define CW_PT_BODY_                                                                                \
        case 0:                                                                                    \
            do {                                                                                   \
                (void)0

#define CW_PT_CLOSE_(pt, number)                                                                   \
                (void)0; /* so that a label may stand before it */                                 \
            } while (0);                                                                           \
        }                                                                                          \
        CW_PT_REQUIRE_(CW_PT_INDEX_(number) < CW_PT_RUNNING_, the_body_is_too_long);               \
        (pt)->point_ = CW_PT_ENDED_;                                                               \
        CW_PT_AFTER_SWITCH_(number)                                                                \
    }                                                                                              \
    return CW_PT_DONE

/* Inside the user's own switch, the case label is that switch's, and one of the user's values could
 * land on it. The test after it catches that; anywhere else the compiler proves it false. */
#define CW_PT_SUSPEND_(pt, result) CW_PT_EXPAND_(pt, result, CW_PT_NUMBER_)
#define CW_PT_EXPAND_(pt, result, number) CW_PT_SUSPEND_AT_(pt, result, number)
#define CW_PT_SUSPEND_AT_(pt, result, number)                                                      \
    do {                                                                                           \
        (pt)->point_ = CW_PT_POINT_(number);                                                       \
        CW_PT_KEEP_APART_(number);                                                                 \
        CW_PT_RETURN_AND_LABEL_(result, number)                                                    \
        if (cw_pt_entry_ != CW_PT_POINT_(number))                                                  \
            return CW_PT_INVALID;                                                                  \
    } while (0)

#ifndef CW_PT_COMPUTED_GOTO

#define CW_PT_LOCALS_
#define CW_PT_BEFORE_SWITCH_
#define CW_PT_AFTER_SWITCH_(number)
#define CW_PT_RETURN_AND_LABEL_(result, number) return (result); case CW_PT_POINT_(number):

#elif (defined(__GNUC__) || defined(__clang__) || defined(__TINYC__)) && defined(__COUNTER__)

/* An address in the state could not be checked, and would not fit. So the state keeps its small
 * number, and each suspension enters its label in a static table of the function. The size of the
 * table is known only at the end of the body, so the code that reads it and the code that writes it
 * are there. A step begins with a jump to the first. A suspension leaves through the second until
 * that has set its flag, so the table is written once and its cache line stays shared by threads. */
#define CW_PT_LOCALS_                                                                              \
    void *cw_pt_label_;                                                                            \
    volatile char *cw_pt_flag_;                                                                    \
    unsigned cw_pt_index_;                                                                         \
    int cw_pt_result_;

#define CW_PT_BEFORE_SWITCH_                                                                       \
    goto cw_pt_look_up_;                                                                           \
    cw_pt_not_found_:

/* The last `goto` is for a body with no suspension, whose label would be unused. */
#define CW_PT_AFTER_SWITCH_(number)                                                                \
    if (0) cw_pt_look_up_: {                                                                       \
        CW_PT_QUIET_                                                                               \
        /* GCC makes no copies of a function whose label is in a static initializer. */            \
        static void *const cw_pt_one_copy_ __attribute__((used)) =                                 \
            __extension__ &&cw_pt_not_found_;                                                      \
        static void *volatile cw_pt_table_[CW_PT_INDEX_(number)];                                  \
        cw_pt_index_ = cw_pt_entry_ & ~(CW_PT_FIRST_CLEANUP_ + 0u);                                \
        if (cw_pt_index_ < CW_PT_INDEX_(number)) {                                                 \
            cw_pt_label_ = CW_PT_LOAD_(cw_pt_table_[cw_pt_index_], __ATOMIC_RELAXED);              \
            if (cw_pt_label_)                                                                      \
                __extension__({ goto *cw_pt_label_; });                                            \
        }                                                                                          \
        CW_PT_LOUD_                                                                                \
        goto cw_pt_not_found_;                                                                     \
    cw_pt_record_:                                                                                 \
        CW_PT_STORE_(cw_pt_table_[cw_pt_index_], cw_pt_label_, __ATOMIC_RELAXED);                  \
        CW_PT_STORE_(*cw_pt_flag_, 1, __ATOMIC_RELEASE);                                           \
        return cw_pt_result_;                                                                      \
        goto cw_pt_record_;                                                                        \
    }

#define CW_PT_RETURN_AND_LABEL_(result, number)                                                    \
    {                                                                                              \
        static volatile char cw_pt_is_recorded_;                                                   \
        if (__builtin_expect(CW_PT_LOAD_(cw_pt_is_recorded_, __ATOMIC_ACQUIRE), 1))                \
            return (result);                                                                       \
        cw_pt_flag_ = &cw_pt_is_recorded_;                                                         \
    }                                                                                              \
    cw_pt_result_ = (result);                                                                      \
    cw_pt_index_ = CW_PT_INDEX_(number);                                                           \
    CW_PT_QUIET_                                                                                   \
    cw_pt_label_ = __extension__ &&cw_pt_at_##number;                                              \
    CW_PT_LOUD_                                                                                    \
    goto cw_pt_record_;                                                                            \
    cw_pt_at_##number:
/* clang-format on */

/* G++ forgets __extension__ when it instantiates a template. */
#if defined(__cplusplus) && !defined(__clang__)
#define CW_PT_QUIET_ _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wpedantic\"")
#define CW_PT_LOUD_ _Pragma("GCC diagnostic pop")
#else
#define CW_PT_QUIET_
#define CW_PT_LOUD_
#endif

#if defined(__GCC_ATOMIC_POINTER_LOCK_FREE) && __GCC_ATOMIC_POINTER_LOCK_FREE == 2
#define CW_PT_LOAD_(slot, order) __atomic_load_n(&(slot), order)
#define CW_PT_STORE_(slot, value, order) __atomic_store_n(&(slot), value, order)
#else
#define CW_PT_LOAD_(slot, order) (slot)
#define CW_PT_STORE_(slot, value, order) ((slot) = (value))
#endif

#else
#error "CW_PT_COMPUTED_GOTO needs a compiler with computed goto and __COUNTER__"
#endif

#endif
