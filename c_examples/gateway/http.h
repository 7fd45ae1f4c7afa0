/* HTTP/1.1 messages on a stream. Nothing here knows of deadlines: the caller's scope sets them. */
#ifndef HTTP_H
#define HTTP_H

#include "text.h"
#include <coweave.h>

enum { MAX_HEAD = 16384, MAX_FIELDS = 128 };

/* Every response begins with this, whatever the handler goes on to say. */
#define RESPONSE_START "HTTP/1.1 "

struct request {
    const char *method, *target, *version; /* These and the fields point into `head`. */
    const char *path; /* The target without a URL's scheme and host. It includes the query. */
    const char *host; /* A URL's, or else the Host header's, or NULL. */
    bool is_head, is_1_0, keep_alive;
    const char *problem; /* Why it was refused. */
    struct text body;
    size_t field_count, head_length;
    struct field {
        const char *name, *value; /* The name is in lower case. */
    } fields[MAX_FIELDS];
    char head[MAX_HEAD];
};

struct response {
    int status;
    bool has_type, has_date, closes;
    /* The handler's Content-Length. It counts only in an answer to HEAD that has no body. */
    bool has_stated_length;
    uint64_t stated_length;
    struct text fields, body;
};

/* These return 0; a negative code if there is no one to answer; or the status to refuse with. */
int request_read_line(cw_stream *stream, struct request *request);
int request_read_fields(cw_stream *stream, struct request *request);
int request_read_body(cw_stream *stream, struct request *request, size_t limit);

/* Shared by those three. */
int request_refuse(struct request *request, int status, const char *problem);
int request_next_line(cw_stream *stream, struct request *request, char **line);
int request_parse_target(struct request *request);

/* Returns false, and adds nothing, if the text could be taken for more than this one field. */
bool response_add_field(struct response *response, const char *name, size_t name_length,
                        const char *value, size_t value_length);
/* Replaces the response with one of the gateway's own. `detail` may be NULL. */
void response_fail(struct response *response, int status, const char *detail);
void response_format(const struct response *response, const struct request *request,
                     struct text *out);
void response_free(struct response *response);

/* Call before closing: ends our side, and for a moment discards what the client still sends. */
void http_linger(cw_stream *stream);

/* The length of the token that `text` starts with. */
size_t http_token_length(const char *text);
bool http_is_token(const char *bytes, size_t length);
bool http_is_text(const char *bytes, size_t length);
/* Whether `text` is HOST, HOST:PORT or empty. */
bool http_is_host(const char *text);
/* Whether a list such as "keep-alive, Upgrade" has `word`, in any letter case. */
bool http_list_has(const char *list, const char *word);
/* The value of a hexadecimal digit, or -1. */
int http_digit(char c);

#endif
