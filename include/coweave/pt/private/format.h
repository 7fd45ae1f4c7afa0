/* What writing and reading saved state share. docs/saved-state.md specifies the bytes, which are a
 * permanent promise. Values are moved a byte at a time, so no 64-bit arithmetic is needed. */
#ifndef COWEAVE_PT_PRIVATE_FORMAT_H
#define COWEAVE_PT_PRIVATE_FORMAT_H

#include <limits.h>
#include <stddef.h>

#include "../error.h"
#include "function.h"

#if CHAR_BIT != 8
#error "saved state needs 8-bit bytes"
#endif

#define CW_PT_MAGIC_ "CWPT"
#define CW_PT_FORMAT_ 1u

/* The header and checksum, which every later format keeps: offsets, then sizes. */
#define CW_PT_FORMAT_AT_ 4u
#define CW_PT_LENGTH_AT_ 6u
#define CW_PT_HEADER_CRC_AT_ 10u
#define CW_PT_HEADER_SIZE_ 14u
#define CW_PT_CRC_SIZE_ 4u

/* The class in the high four bits, the width in the low four. A field of a type that is missing
 * here, such as `long` or a pointer, does not compile. */
#define CW_PT_KIND_char 0x01
#define CW_PT_KIND_uint8_t 0x11
#define CW_PT_KIND_uint16_t 0x12
#define CW_PT_KIND_uint32_t 0x14
#define CW_PT_KIND_uint64_t 0x18
#define CW_PT_KIND_int8_t 0x21
#define CW_PT_KIND_int16_t 0x22
#define CW_PT_KIND_int32_t 0x24
#define CW_PT_KIND_int64_t 0x28
#define CW_PT_KIND_float 0x34
#define CW_PT_KIND_double 0x38
#define CW_PT_WIDTH_(kind) ((kind) % 16u)

typedef struct cw_pt_field_ {
    const char *name; /* NULL ends a table */
    unsigned char kind;
    size_t offset, count;
    const void *initial; /* the default of each element */
} cw_pt_field_;

typedef struct cw_pt_type_ {
    const char *name;
    unsigned long version;
    const cw_pt_field_ *fields;
    const char *const *checkpoints; /* in the order of their resume points; NULL ends them */
    size_t pt_offset;
} cw_pt_type_;

/* CRC-32 as in zlib. Without a table, which a small chip would keep in RAM. */
CW_PT_FUNCTION_ unsigned long cw_pt_crc_(const unsigned char *bytes, size_t length) {
    unsigned long crc = 0xFFFFFFFFul;
    unsigned char bit;
    while (length--) {
        crc ^= *bytes++;
        for (bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ (0xEDB88320ul & (0ul - (crc & 1ul)));
    }
    return crc ^ 0xFFFFFFFFul;
}

/* Copies elements between this machine's byte order and little-endian, either way. */
CW_PT_FUNCTION_ void cw_pt_copy_elements_(unsigned char *to, const unsigned char *from,
                                          unsigned char kind, size_t count) {
    const unsigned short one = 1;
    const void *const probe = &one;
    const size_t width = CW_PT_WIDTH_(kind);
    const size_t flip = *CW_PT_CAST_(const unsigned char *, probe) ? 0 : width - 1;
    size_t i;
    for (i = 0; i < count * width; i++)
        to[i] = from[i ^ flip];
}

#endif
