/* Tests of code that ends its process. */
#ifndef DEATH_H
#define DEATH_H

#include "../../c/check.h"
#include <windows.h>

/* What the last child of DEATH_OF wrote to standard error. */
static char last_words[4096];

/* Starts the present test again in a child, which calls `fatal` at this point. Gives its exit
 * status. It must come first in the test. */
#define DEATH_OF(fatal) death_of(__func__, fatal)

static inline unsigned death_of(const char *test, void (*fatal)(void)) {
    char folder[MAX_PATH], path[MAX_PATH];
    if (GetEnvironmentVariableA("LAST_WORDS", path, sizeof path)) {
        HANDLE file = CreateFileA(path, GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
        CHECK(file != INVALID_HANDLE_VALUE && SetStdHandle(STD_ERROR_HANDLE, file));
        fatal();
        exit(0);
    }
    CHECK(GetTempPathA(sizeof folder, folder) && GetTempFileNameA(folder, "cw", 0, path));
    CHECK(SetEnvironmentVariableA("LAST_WORDS", path));
    unsigned status = run_test_in_child(test, CHECK_SECONDS);
    FILE *file = fopen(path, "r");
    CHECK(file);
    last_words[fread(last_words, 1, sizeof last_words - 1, file)] = 0;
    OK(fclose(file) | remove(path));
    return status;
}

#endif
