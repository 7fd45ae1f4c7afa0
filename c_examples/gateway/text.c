/* A growable byte buffer, for bodies and responses. */
#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE = 64 << 10, HEADROOM = 4 << 20 };

/* A small allocation that fails in the library ends the process, so like its stacks, a large
 * buffer must leave some memory over. */
static bool leaves_headroom(size_t size) {
    void *volatile trial = malloc(size + HEADROOM); /* volatile, or the compiler omits the call */
    bool fits = trial != NULL;
    free(trial);
    return fits;
}

char *text_extend(struct text *text, size_t length) {
    size_t needed = text->length + length;
    if (needed >= text->capacity) {
        size_t capacity = needed + text->capacity + 256;
        bool fits = capacity < LARGE || leaves_headroom(capacity);
        char *bytes = fits ? realloc(text->bytes, capacity) : NULL;
        if (!bytes) {
            text->failed = true;
            return NULL;
        }
        text->bytes = bytes;
        text->capacity = capacity;
    }
    text->length = needed;
    return text->bytes + needed - length;
}

void text_add(struct text *text, const char *bytes, size_t length) {
    char *space = length ? text_extend(text, length) : NULL;
    if (space)
        memcpy(space, bytes, length);
}

void text_format(struct text *text, const char *format, ...) {
    va_list measure, print;
    va_start(measure, format);
    va_copy(print, measure);
    size_t length = (size_t)vsnprintf(NULL, 0, format, measure);
    char *space = text_extend(text, length);
    if (space)
        vsnprintf(space, length + 1, format, print); /* There is always a spare byte for the NUL. */
    va_end(print);
    va_end(measure);
}

void text_free(struct text *text) {
    free(text->bytes);
    *text = (struct text){0};
}
