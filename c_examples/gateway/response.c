/* Putting a response together. */
#include "http.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

/* A status that is missing here goes out with no phrase, which HTTP allows. */
static const char *phrase(int status) {
    static const char *const phrases[600] = {
        [200] = "OK",
        [201] = "Created",
        [202] = "Accepted",
        [204] = "No Content",
        [205] = "Reset Content",
        [206] = "Partial Content",
        [301] = "Moved Permanently",
        [302] = "Found",
        [303] = "See Other",
        [304] = "Not Modified",
        [307] = "Temporary Redirect",
        [308] = "Permanent Redirect",
        [400] = "Bad Request",
        [401] = "Unauthorized",
        [403] = "Forbidden",
        [404] = "Not Found",
        [405] = "Method Not Allowed",
        [409] = "Conflict",
        [414] = "URI Too Long",
        [429] = "Too Many Requests",
        [431] = "Request Header Fields Too Large",
        [500] = "Internal Server Error",
        [501] = "Not Implemented",
        [502] = "Bad Gateway",
        [503] = "Service Unavailable",
        [504] = "Gateway Timeout",
    };
    return phrases[status] ? phrases[status] : "";
}

static const char *date(void) {
    static _Thread_local char text[32];
    static _Thread_local time_t made;
    time_t now = time(NULL);
    if (now != made) {
        made = now;
        strftime(text, sizeof text, "%a, %d %b %Y %H:%M:%S GMT", gmtime_r(&now, &(struct tm){0}));
    }
    return text;
}

/* What is not a number is left out, since no length is better than a wrong one. */
static void state_length(struct response *response, const char *value) {
    value += strspn(value, " \t");
    size_t digits = strspn(value, "0123456789");
    const char *rest = value + digits;
    response->has_stated_length = digits > 0 && digits < 20 && !rest[strspn(rest, " \t")];
    response->stated_length = strtoull(value, NULL, 10);
}

bool response_add_field(struct response *response, const char *name, size_t name_length,
                        const char *value, size_t value_length) {
    if (!http_is_token(name, name_length) || !http_is_text(value, value_length))
        return false;
    response->has_type |= strcasecmp(name, "content-type") == 0;
    response->has_date |= strcasecmp(name, "date") == 0;
    /* Only the gateway says where a response ends. */
    if (strcasecmp(name, "connection") == 0)
        response->closes |= http_list_has(value, "close");
    else if (strcasecmp(name, "content-length") == 0)
        state_length(response, value);
    else if (strcasecmp(name, "transfer-encoding") != 0)
        text_format(&response->fields, "%s: %s\r\n", name, value);
    return true;
}

void response_fail(struct response *response, int status, const char *detail) {
    response_free(response);
    response->status = status;
    text_format(&response->body, "%s%s%s\n", phrase(status), detail ? ": " : "",
                detail ? detail : "");
}

/* An answer to HEAD may give only the length that GET would get (RFC 9110, section 8.6). A handler
 * that saves itself the body must therefore state that length, or none is sent. */
static void format_length(const struct response *response, const struct request *request,
                          struct text *out) {
    uint64_t length = response->body.length;
    if (response->status == 204 || response->status == 304)
        return;
    if (response->status == 205) {
        length = 0;
    } else if (request->is_head && length == 0) {
        if (!response->has_stated_length)
            return;
        length = response->stated_length;
    }
    text_format(out, "Content-Length: %" PRIu64 "\r\n", length);
}

void response_format(const struct response *response, const struct request *request,
                     struct text *out) {
    bool has_body = response->status != 204 && response->status != 205 && response->status != 304;
    text_format(out, RESPONSE_START "%d %s\r\n", response->status, phrase(response->status));
    if (!response->has_date)
        text_format(out, "Date: %s\r\n", date());
    if (has_body && !response->has_type)
        text_format(out, "Content-Type: text/plain; charset=utf-8\r\n");
    format_length(response, request, out);
    if (response->closes || request->is_1_0)
        text_format(out, "Connection: %s\r\n", response->closes ? "close" : "keep-alive");
    text_add(out, response->fields.bytes, response->fields.length);
    text_add(out, "\r\n", 2);
    if (has_body && !request->is_head)
        text_add(out, response->body.bytes, response->body.length);
    out->failed |= response->fields.failed || response->body.failed;
}

void response_free(struct response *response) {
    text_free(&response->fields);
    text_free(&response->body);
    *response = (struct response){0};
}
