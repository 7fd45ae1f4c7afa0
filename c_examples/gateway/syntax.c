/* The rules for characters that requests and responses share. */
#include "http.h"

#include <string.h>
#include <strings.h>

static bool is_token_character(char c) {
    return c > ' ' && c <= '~' && !strchr("\"(),/:;<=>?@[\\]{}", c);
}

size_t http_token_length(const char *text) {
    size_t length = 0;
    while (is_token_character(text[length]))
        length++;
    return length;
}

bool http_is_token(const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (!is_token_character(bytes[i]))
            return false;
    return length > 0;
}

bool http_is_text(const char *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (((unsigned char)bytes[i] < ' ' && bytes[i] != '\t') || bytes[i] == 0x7F)
            return false;
    return true;
}

bool http_list_has(const char *list, const char *word) {
    while (*(list += strspn(list, ", \t"))) {
        size_t length = strcspn(list, ", \t");
        if (length == strlen(word) && strncasecmp(list, word, length) == 0)
            return true;
        list += length;
    }
    return false;
}

int http_digit(char c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}
