/* Saving a protothread as bytes that a later build, or another machine, can resume. It allocates
 * nothing and links nothing.
 *
 *     #define JOB_FIELDS(FIELD, ARRAY) FIELD(uint32_t, next, 1) ARRAY(char, label, 16, 0)
 *     #define JOB_CHECKPOINTS(AT) AT(loaded) AT(summing)
 *
 *     struct job { cw_pt pt; CW_PT_MEMBERS(JOB_FIELDS); };
 *     CW_PT_SAVABLE(job, struct job, "example.job", 1, JOB_FIELDS, JOB_CHECKPOINTS);
 *
 * FIELD takes a type, a name and a default; ARRAY has a count before the default. The types are
 * char, float, double and those from int8_t to uint64_t, for which you include <stdint.h>. */
#ifndef COWEAVE_PT_SAVE_H
#define COWEAVE_PT_SAVE_H

#include "private/read.h"
#include "private/write.h"

/* Declares the listed fields inside a struct. The empty bit-field takes up the semicolon. */
#define CW_PT_MEMBERS(FIELDS) FIELDS(CW_PT_MEMBER_, CW_PT_ARRAY_MEMBER_) unsigned : 0

/* Defines these for `type`, a struct with the listed fields and a cw_pt named `pt`. Its other
 * members are neither read nor written.
 *
 * void PREFIX_init(type *)                 puts it at its start, with the defaults
 * const char *PREFIX_checkpoint(const type *)        the checkpoint that it is at, or NULL
 * int PREFIX_save(const type *, void *buffer, size_t capacity, size_t *length)
 * int PREFIX_restore(type *, const void *data, size_t length)
 * PREFIX_max_saved_size                    a constant: a capacity that is always enough
 *
 * A call that fails leaves the state and the buffer as they were. With CW_PT_ECAPACITY, *length is
 * the capacity needed. */
/* clang-format off */
#define CW_PT_SAVABLE(prefix, type, type_name, version, FIELDS, CHECKPOINTS)                       \
    CW_PT_FUNCTION_ const cw_pt_type_ *prefix##_describe_(void) {                                  \
        typedef type cw_pt_self_;                                                                  \
        FIELDS(CW_PT_DEFAULT_, CW_PT_ARRAY_DEFAULT_)                                               \
        static const cw_pt_field_ cw_pt_fields_[] = {                                              \
            FIELDS(CW_PT_ROW_, CW_PT_ARRAY_ROW_) {NULL, 0, 0, 0, NULL}};                           \
        static const char *const cw_pt_names_[] = {CHECKPOINTS(CW_PT_NAME_) NULL};                 \
        static const cw_pt_type_ cw_pt_description_ = {                                            \
            type_name, version, cw_pt_fields_, cw_pt_names_, offsetof(cw_pt_self_, pt)};           \
        CW_PT_REQUIRE_(sizeof("" type_name) <= 256, the_type_name_is_too_long);                    \
        CW_PT_REQUIRE_((version) > 0 && (version) / 2 <= 0x7FFFFFFF, the_version_is_out_of_range); \
        FIELDS(CW_PT_CHECK_, CW_PT_ARRAY_CHECK_)                                                   \
        CHECKPOINTS(CW_PT_CHECK_NAME_)                                                             \
        return &cw_pt_description_;                                                                \
    }                                                                                              \
    CW_PT_FUNCTION_ void prefix##_init(type *cw_state) {                                           \
        cw_pt_set_defaults_(prefix##_describe_(), cw_state);                                       \
    }                                                                                              \
    CW_PT_FUNCTION_ const char *prefix##_checkpoint(const type *cw_state) {                        \
        return cw_pt_checkpoint_name_(prefix##_describe_(), cw_state);                             \
    }                                                                                              \
    CW_PT_FUNCTION_ int prefix##_save(const type *cw_state, void *cw_buffer, size_t cw_capacity,   \
                                      size_t *cw_length) {                                         \
        return cw_pt_save_(prefix##_describe_(), cw_state, cw_buffer, cw_capacity, cw_length);     \
    }                                                                                              \
    CW_PT_FUNCTION_ int prefix##_restore(type *cw_state, const void *cw_data, size_t cw_length) {  \
        return cw_pt_restore_(prefix##_describe_(), cw_state, cw_data, cw_length);                 \
    }                                                                                              \
    union prefix##_longest_name_ { CHECKPOINTS(CW_PT_NAME_ROOM_) };                                \
    enum {                                                                                         \
        prefix##_max_saved_size = CW_PT_HEADER_SIZE_ + sizeof(type_name) + 4 +                     \
                                  sizeof(union prefix##_longest_name_) +                           \
                                  FIELDS(CW_PT_SIZE_, CW_PT_ARRAY_SIZE_) CW_PT_CRC_SIZE_           \
    }

/* CW_PT_BEGIN for a body with checkpoints. It must have each of the listed ones exactly once, or it
 * does not compile. */
#define CW_PT_BEGIN_SAVABLE(pt, CHECKPOINTS)                                                       \
    CW_PT_ENTER_                                                                                   \
    enum { cw_pt_before_ = CW_PT_FIRST_CHECKPOINT_ - 1 CHECKPOINTS(CW_PT_ENUMERATOR_) };           \
    CW_PT_SWITCH_(pt) CHECKPOINTS(CW_PT_CASE_) CW_PT_BODY_

/* Yields at a place where the state can be saved. Once it goes on, the state is no longer there,
 * even if the step then ends in CW_PT_EXIT. */
#define CW_PT_CHECKPOINT(pt, name)                                                                 \
    do {                                                                                           \
        CW_PT_REQUIRE_(!CW_PT_IN_CLEANUP_, no_checkpoint_in_the_cleanup_section);                  \
        (pt)->point_ = cw_pt_checkpoint_##name;                                                    \
        return CW_PT_YIELDED;                                                                      \
    cw_pt_resume_##name:                                                                           \
        (pt)->point_ = CW_PT_RUNNING_;                                                             \
    } while (0)
/* clang-format on */

/* Finds the length of the saved state that `data` begins with, where other bytes follow it, as in a
 * page of flash. Its errors are those of restoring. */
CW_PT_FUNCTION_ int cw_pt_saved_length(const void *data, size_t available, size_t *length) {
    if (!length)
        return CW_PT_EINVAL;
    return cw_pt_read_header_(CW_PT_CAST_(const unsigned char *, data), available, length);
}

/* ---- The rest is private: what the two lists expand to. ---- */

/* clang-format off */
#define CW_PT_MEMBER_(type, name, initial) type name;
#define CW_PT_ARRAY_MEMBER_(type, name, count, initial) type name[count];

#define CW_PT_DEFAULT_(type, name, initial) static const type cw_pt_default_##name = initial;
#define CW_PT_ARRAY_DEFAULT_(type, name, count, initial) CW_PT_DEFAULT_(type, name, initial)

#define CW_PT_ROW_(type, name, initial) CW_PT_ARRAY_ROW_(type, name, 1, initial)
#define CW_PT_ARRAY_ROW_(type, name, count, initial)                                               \
    {#name, CW_PT_KIND_##type, offsetof(cw_pt_self_, name), count, &cw_pt_default_##name},

#define CW_PT_SIZE_(type, name, initial) CW_PT_ARRAY_SIZE_(type, name, 1, initial)
#define CW_PT_ARRAY_SIZE_(type, name, count, initial) sizeof(#name) + 5 + sizeof(type) * (count) +

/* This catches a `double` of four bytes, and a struct written by hand that differs from the list. */
#define CW_PT_CHECK_(type, name, initial) CW_PT_ARRAY_CHECK_(type, name, 1, initial)
#define CW_PT_ARRAY_CHECK_(type, name, count, initial)                                             \
    CW_PT_CHECK_NAME_(name)                                                                        \
    CW_PT_REQUIRE_(sizeof(CW_PT_CAST_(cw_pt_self_ *, NULL)->name) ==                               \
                   CW_PT_WIDTH_(CW_PT_KIND_##type) * CW_PT_CAST_(size_t, count),                   \
                   wrong_size_of_##name);
#define CW_PT_CHECK_NAME_(name) CW_PT_REQUIRE_(sizeof(#name) <= 256, a_name_is_too_long);

#define CW_PT_NAME_(name) #name,
#define CW_PT_NAME_ROOM_(name) char cw_pt_##name[sizeof(#name)];
#define CW_PT_ENUMERATOR_(name) , cw_pt_checkpoint_##name
#define CW_PT_CASE_(name) case cw_pt_checkpoint_##name: goto cw_pt_resume_##name;
/* clang-format on */

#endif
