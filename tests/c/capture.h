/* Reading what the library writes: its texts, and standard error. */
#ifndef CAPTURE_H
#define CAPTURE_H

#include "check.h"
#include <coweave.h>

#define HAS(text, part) check_part(text, part, 1, __FILE__, __LINE__)
#define LACKS(text, part) check_part(text, part, 0, __FILE__, __LINE__)

static inline void check_part(const char *text, const char *part, int is_wanted, const char *file,
                              int line) {
    check_equal(strstr(text, part) != NULL, is_wanted, text, file, line);
}

static inline int occurrences(const char *text, const char *part) {
    int count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Valid until the next call. */
static inline const char *dump(uint32_t flags) {
    static char *text;
    free(text);
    OK(cw_dump(&text, flags));
    return text;
}

static FILE *captured;
static int real_stderr;

static inline void capture_stderr(void) {
    CHECK((captured = tmpfile()) && (real_stderr = dup(STDERR_FILENO)) >= 0);
    EQUAL(dup2(fileno(captured), STDERR_FILENO), STDERR_FILENO);
}

/* Ends the capture. */
static inline const char *captured_stderr(void) {
    static char text[65536];
    EQUAL(dup2(real_stderr, STDERR_FILENO), STDERR_FILENO);
    rewind(captured);
    text[fread(text, 1, sizeof text - 1, captured)] = '\0';
    OK(fclose(captured) || close(real_stderr));
    return text;
}

#endif
