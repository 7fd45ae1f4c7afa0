/* Bytes that grow. A zeroed text is empty. */
#ifndef TEXT_H
#define TEXT_H

#include "system.h"
#include <stdbool.h>
#include <stddef.h>

struct text {
    char *bytes;
    size_t length, capacity;
    bool failed; /* Memory ran out. It stays set, so one check serves many additions. */
};

/* Adds `length` bytes for the caller to fill, or returns NULL. */
char *text_extend(struct text *text, size_t length);
void text_add(struct text *text, const char *bytes, size_t length);
void text_format(struct text *text, const char *format, ...) LIKE_PRINTF(2, 3);
void text_free(struct text *text);

#endif
