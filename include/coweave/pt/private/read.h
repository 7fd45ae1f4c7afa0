/* Turns bytes into a state. Nothing is written until every check has passed, and a right checksum
 * is no reason to trust a length. */
#ifndef COWEAVE_PT_PRIVATE_READ_H
#define COWEAVE_PT_PRIVATE_READ_H

#include "format.h"

typedef struct cw_pt_cursor_ {
    const unsigned char *at;
    size_t left;
} cw_pt_cursor_;

/* A field as it was saved. */
typedef struct cw_pt_record_ {
    const unsigned char *name, *elements;
    unsigned char kind;
    size_t count;
} cw_pt_record_;

CW_PT_FUNCTION_ unsigned long cw_pt_get_number_(const unsigned char *from, unsigned char width) {
    unsigned long number = 0;
    while (width)
        number = number << 8 | from[--width];
    return number;
}

/* The next `size` bytes, or NULL if there are fewer. */
CW_PT_FUNCTION_ const unsigned char *cw_pt_take_(cw_pt_cursor_ *cursor, size_t size) {
    const unsigned char *const bytes = cursor->at;
    if (size > cursor->left)
        return NULL;
    cursor->at += size;
    cursor->left -= size;
    return bytes;
}

CW_PT_FUNCTION_ const unsigned char *cw_pt_take_name_(cw_pt_cursor_ *cursor) {
    return cursor->left ? cw_pt_take_(cursor, 1u + *cursor->at) : NULL;
}

CW_PT_FUNCTION_ int cw_pt_name_is_(const unsigned char *saved, const char *name) {
    unsigned char left = *saved++;
    for (; left && *name; left--)
        if (*saved++ != CW_PT_CAST_(unsigned char, *name++))
            return 0;
    return !left && !*name;
}

/* Whether a whole record was there. */
CW_PT_FUNCTION_ int cw_pt_take_record_(cw_pt_cursor_ *cursor, cw_pt_record_ *record) {
    const unsigned char *shape;
    unsigned long count;
    record->name = cw_pt_take_name_(cursor);
    shape = record->name ? cw_pt_take_(cursor, 5) : NULL;
    if (!shape || !CW_PT_WIDTH_(*shape))
        return 0;
    count = cw_pt_get_number_(shape + 1, 4);
    if (count > cursor->left / CW_PT_WIDTH_(*shape))
        return 0;
    record->kind = *shape;
    record->count = CW_PT_CAST_(size_t, count);
    record->elements = cw_pt_take_(cursor, record->count * CW_PT_WIDTH_(*shape));
    return 1;
}

/* Whether the field was saved. If not, the record has no elements. */
CW_PT_FUNCTION_ int cw_pt_find_record_(const cw_pt_cursor_ *records, const cw_pt_field_ *field,
                                       cw_pt_record_ *record) {
    cw_pt_cursor_ cursor;
    cursor.at = records->at;
    cursor.left = records->left;
    while (cw_pt_take_record_(&cursor, record))
        if (cw_pt_name_is_(record->name, field->name))
            return 1;
    record->elements = NULL;
    record->count = 0;
    return 0;
}

/* Every saved value must have a place, and only an older version may lack any. */
CW_PT_FUNCTION_ int cw_pt_check_fields_(const cw_pt_type_ *type, const cw_pt_cursor_ *records,
                                        int older) {
    const cw_pt_field_ *field;
    cw_pt_cursor_ cursor;
    cw_pt_record_ record;
    size_t unclaimed = 0;
    cursor.at = records->at;
    for (cursor.left = records->left; cursor.left; unclaimed++)
        if (!cw_pt_take_record_(&cursor, &record))
            return CW_PT_ECORRUPT;
    for (field = type->fields; field->name; field++) {
        if (cw_pt_find_record_(records, field, &record)) {
            if (record.kind != field->kind)
                return CW_PT_EFIELD;
            unclaimed--;
        }
        if (record.count > field->count || (record.count < field->count && !older))
            return CW_PT_EFIELD;
    }
    return unclaimed ? CW_PT_EFIELD : 0;
}

/* Gives each element its saved value, or else its default. */
CW_PT_FUNCTION_ void cw_pt_fill_(const cw_pt_type_ *type, void *state, const cw_pt_cursor_ *records,
                                 unsigned point) {
    void *const pt = CW_PT_CAST_(unsigned char *, state) + type->pt_offset;
    const cw_pt_field_ *field;
    for (field = type->fields; field->name; field++) {
        unsigned char *const to = CW_PT_CAST_(unsigned char *, state) + field->offset;
        const size_t width = CW_PT_WIDTH_(field->kind);
        cw_pt_record_ record;
        size_t i;
        cw_pt_find_record_(records, field, &record);
        cw_pt_copy_elements_(to, record.elements, field->kind, record.count);
        for (i = record.count * width; i < field->count * width; i++)
            to[i] = CW_PT_CAST_(const unsigned char *, field->initial)[i & (width - 1)];
    }
    CW_PT_CAST_(cw_pt *, pt)->point_ = CW_PT_CAST_(unsigned short, point);
}

CW_PT_FUNCTION_ void cw_pt_set_defaults_(const cw_pt_type_ *type, void *state) {
    static const cw_pt_cursor_ no_records = {NULL, 0};
    cw_pt_fill_(type, state, &no_records, 0);
}

CW_PT_FUNCTION_ int cw_pt_read_header_(const unsigned char *bytes, size_t available,
                                       size_t *length) {
    unsigned long claimed;
    size_t i;
    if (!bytes)
        return available ? CW_PT_EINVAL : CW_PT_ETRUNCATED;
    for (i = 0; i < CW_PT_FORMAT_AT_ && i < available; i++)
        if (bytes[i] != CW_PT_CAST_(unsigned char, CW_PT_MAGIC_[i]))
            return CW_PT_EFOREIGN;
    if (available < CW_PT_HEADER_SIZE_)
        return CW_PT_ETRUNCATED;
    /* The header's own checksum keeps a damaged length from passing for truncation, and a damaged
     * format number for a newer format. */
    claimed = cw_pt_get_number_(bytes + CW_PT_LENGTH_AT_, 4);
    if (cw_pt_get_number_(bytes + CW_PT_HEADER_CRC_AT_, 4) !=
            cw_pt_crc_(bytes, CW_PT_HEADER_CRC_AT_) ||
        claimed < CW_PT_HEADER_SIZE_ + CW_PT_CRC_SIZE_)
        return CW_PT_ECORRUPT;
    if (claimed > available)
        return CW_PT_ETRUNCATED;
    *length = CW_PT_CAST_(size_t, claimed);
    return 0;
}

/* Checks the header and the checksum, and finds the body between them. */
CW_PT_FUNCTION_ int cw_pt_open_(const unsigned char *bytes, size_t length, cw_pt_cursor_ *body) {
    size_t claimed = 0;
    unsigned long format;
    const int status = cw_pt_read_header_(bytes, length, &claimed);
    if (status)
        return status;
    format = cw_pt_get_number_(bytes + CW_PT_FORMAT_AT_, 2);
    if (format > CW_PT_FORMAT_)
        return CW_PT_EFORMAT;
    body->at = bytes + CW_PT_HEADER_SIZE_;
    body->left = claimed - CW_PT_HEADER_SIZE_ - CW_PT_CRC_SIZE_;
    if (format == 0 || claimed != length ||
        cw_pt_get_number_(body->at + body->left, 4) != cw_pt_crc_(body->at, body->left))
        return CW_PT_ECORRUPT;
    return 0;
}

CW_PT_FUNCTION_ int cw_pt_restore_(const cw_pt_type_ *type, void *state, const void *data,
                                   size_t length) {
    const unsigned char *name, *version, *checkpoint;
    cw_pt_cursor_ body;
    unsigned index = 0;
    int status;
    if (!state)
        return CW_PT_EINVAL;
    status = cw_pt_open_(CW_PT_CAST_(const unsigned char *, data), length, &body);
    if (status)
        return status;
    name = cw_pt_take_name_(&body);
    version = cw_pt_take_(&body, 4);
    checkpoint = cw_pt_take_name_(&body);
    if (!name || !version || !checkpoint)
        return CW_PT_ECORRUPT;
    if (!cw_pt_name_is_(name, type->name))
        return CW_PT_ETYPE;
    if (cw_pt_get_number_(version, 4) > type->version)
        return CW_PT_EVERSION;
    while (type->checkpoints[index] && !cw_pt_name_is_(checkpoint, type->checkpoints[index]))
        index++;
    if (!type->checkpoints[index])
        return CW_PT_ECHECKPOINT;
    status = cw_pt_check_fields_(type, &body, cw_pt_get_number_(version, 4) < type->version);
    if (!status)
        cw_pt_fill_(type, state, &body, CW_PT_FIRST_CHECKPOINT_ + index);
    return status;
}

#endif
