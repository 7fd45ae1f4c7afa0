/* The body. Where its end is in any doubt the request is refused: a proxy in front might decide
 * otherwise, and one client's bytes would become another's request. */
#include "http.h"

#include <string.h>
#include <strings.h>

#define TOO_LARGE "the body is larger than --max-body"

/* Returns where the digits end. A number too great for any limit stops growing, and cannot wrap. */
static const char *parse_size(const char *text, int base, uint64_t *size) {
    int digit;
    for (*size = 0; (digit = http_digit(*text)) >= 0 && digit < base; text++)
        if (*size < UINT64_MAX / 32)
            *size = *size * (uint64_t)base + (uint64_t)digit;
    return text;
}

static int read_bytes(cw_stream *stream, struct request *request, size_t length) {
    char *space = text_extend(&request->body, length);
    if (!space)
        return request_refuse(request, 503, "out of memory");
    for (size_t count; length > 0; space += count, length -= count) {
        int status = cw_read(stream, space, length, &count);
        if (status < 0)
            return status;
        if (count == 0)
            return request_refuse(request, 400, "the body is cut short");
    }
    return 0;
}

/* Reads a line of a chunked body into what is left of `head`. Here only CRLF ends a line, and
 * cw_read_line does not say which ending it saw. */
static int read_crlf_line(cw_stream *stream, struct request *request, char **line) {
    char *text = *line = request->head + request->head_length;
    size_t length = 0, count;
    do {
        if (request->head_length + length == MAX_HEAD)
            return request_refuse(request, 431, "the request's lines are too long");
        int status = cw_read(stream, text + length, 1, &count);
        if (status < 0)
            return status;
        if (count == 0)
            return request_refuse(request, 400, "the body is cut short");
    } while (text[length++] != '\n');

    if (length < 2 || text[length - 2] != '\r')
        return request_refuse(request, 400, "a line of a chunked body ends in LF, not CRLF");
    if (!http_is_text(text, length - 2))
        return request_refuse(request, 400, "a line holds a control character");
    text[length - 2] = '\0';
    request->head_length += length;
    return 0;
}

static const char *skip_space(const char *text) {
    return text + strspn(text, " \t");
}

/* Returns where the token or the quoted string at `text` ends, or NULL if there is none. */
static const char *skip_value(const char *text) {
    if (*text != '"')
        return http_token_length(text) ? text + http_token_length(text) : NULL;
    for (text++; *text != '"'; text++)
        if (!*text || (*text == '\\' && !*++text))
            return NULL;
    return text + 1;
}

/* Whether `text` is any number of ;NAME and ;NAME=VALUE. A proxy might read on past the end of the
 * line to close a quoted string. */
static bool are_extensions(const char *text) {
    while (*(text = skip_space(text)) == ';') {
        text = skip_space(text + 1);
        if (http_token_length(text) == 0)
            return false;
        text = skip_space(text + http_token_length(text));
        if (*text == '=' && !(text = skip_value(skip_space(text + 1))))
            return false;
    }
    return !*text;
}

/* Trailers are dropped: they could pass for headers that a proxy has checked. */
static int skip_trailers(cw_stream *stream, struct request *request) {
    char *line;
    int status;
    while ((status = read_crlf_line(stream, request, &line)) == 0 && *line) {
        size_t length = http_token_length(line);
        if (length == 0 || line[length] != ':')
            return request_refuse(request, 400, "a trailer is not NAME: VALUE");
    }
    return status;
}

static int read_chunks(cw_stream *stream, struct request *request, size_t limit) {
    const size_t head_length = request->head_length;
    char *line;
    int status;
    for (;; request->head_length = head_length) { /* Each chunk's lines use the same room. */
        uint64_t size;
        if ((status = read_crlf_line(stream, request, &line)) != 0)
            return status;
        const char *end = parse_size(line, 16, &size);
        char next = *skip_space(end);
        if (end == line || (next && next != ';'))
            return request_refuse(request, 400, "a chunk's size is not a hexadecimal number");
        if (!are_extensions(end))
            return request_refuse(request, 400, "a chunk's extension is not ;NAME or ;NAME=VALUE");
        if (size > limit - request->body.length)
            return request_refuse(request, 400, TOO_LARGE);
        if (size == 0)
            return skip_trailers(stream, request);
        if ((status = read_bytes(stream, request, size)) != 0 ||
            (status = read_crlf_line(stream, request, &line)) != 0)
            return status;
        if (*line)
            return request_refuse(request, 400, "a chunk is longer than its size");
    }
}

int request_read_body(cw_stream *stream, struct request *request, size_t limit) {
    bool sized = false, chunked = false, asks_first = false;
    uint64_t size = 0;
    for (size_t i = 0; i < request->field_count; i++) {
        const char *name = request->fields[i].name, *value = request->fields[i].value;
        if (strcmp(name, "content-length") == 0) {
            uint64_t earlier = size;
            if (!*value || *parse_size(value, 10, &size))
                return request_refuse(request, 400, "Content-Length is not a number");
            if (sized && size != earlier)
                return request_refuse(request, 400, "two Content-Length headers disagree");
            sized = true;
        } else if (strcmp(name, "transfer-encoding") == 0) {
            if (chunked || request->is_1_0 || strcasecmp(value, "chunked"))
                return request_refuse(request, 400, "Transfer-Encoding is not HTTP/1.1's chunked");
            chunked = true;
        } else if (strcmp(name, "expect") == 0) {
            asks_first |= !request->is_1_0 && http_list_has(value, "100-continue");
        }
    }
    if (sized && chunked)
        return request_refuse(request, 400, "there is both Content-Length and Transfer-Encoding");
    if (size > limit)
        return request_refuse(request, 400, TOO_LARGE);
    if (size == 0 && !chunked)
        return 0;

    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    int status = asks_first ? cw_write(stream, go_on, sizeof go_on - 1, NULL) : 0;
    if (status < 0)
        return status;
    return chunked ? read_chunks(stream, request, limit) : read_bytes(stream, request, size);
}
