/* The request line and the header fields. cw_read_line takes care of bare LF, of lines that arrive
 * in pieces, and of keeping what belongs to the next request. */
#include "http.h"

#include <ctype.h>
#include <string.h>

int request_refuse(struct request *request, int status, const char *problem) {
    request->problem = problem;
    return status;
}

/* Reads a line into what is left of `head`, so that the limit is on all of them together. */
int request_next_line(cw_stream *stream, struct request *request, char **line) {
    size_t length, room = MAX_HEAD - request->head_length;
    *line = request->head + request->head_length;
    int status = room ? cw_read_line(stream, *line, room, &length) : CW_ETOOLONG;
    if (status == CW_ETOOLONG)
        return request_refuse(request, 431, "the request's lines are too long");
    if (status == CW_END)
        return request->method ? request_refuse(request, 400, "the request is cut short")
                               : CW_ECLOSED;
    if (status < 0)
        return status;
    if (!http_is_text(*line, length))
        return request_refuse(request, 400, "a line holds a control character");
    request->head_length += length + 1;
    return 0;
}

int request_read_line(cw_stream *stream, struct request *request) {
    /* The arrays are left alone: pages of a stack cost nothing until they are touched. */
    memset(request, 0, offsetof(struct request, fields));

    char *line, *rest;
    do { /* Some clients send an empty line after a body. */
        int status = request_next_line(stream, request, &line);
        if (status == 431)
            return request_refuse(request, 414, "the request's first line is too long");
        if (status != 0)
            return status;
    } while (!line[strspn(line, " \t")]);

    const char *method = strtok_r(line, " \t", &rest);
    const char *target = strtok_r(NULL, " \t", &rest);
    const char *version = strtok_r(NULL, " \t", &rest);
    request->is_head = strcmp(method, "HEAD") == 0; /* Even a refusal then has no body. */
    if (!version || strtok_r(NULL, " \t", &rest) || !http_is_token(method, strlen(method)))
        return request_refuse(request, 400, "the first line is not METHOD TARGET HTTP/1.1");
    if (strlen(version) != 8 || strncmp(version, "HTTP/1.", 7) || version[7] < '0' ||
        version[7] > '9')
        return request_refuse(request, 400, "the version is not HTTP/1.1 or HTTP/1.0");

    request->method = method;
    request->target = target;
    request->version = version;
    request->is_1_0 = version[7] == '0';
    return request_parse_target(request);
}

static char *trim(char *text) {
    char *end = text + strlen(text);
    while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
        *--end = '\0';
    return text + strspn(text, " \t");
}

int request_read_fields(cw_stream *stream, struct request *request) {
    bool close = false, keep = !request->is_1_0;
    int status, hosts = 0;
    char *name;
    while ((status = request_next_line(stream, request, &name)) == 0 && *name) {
        /* This refuses a folded line and a space before the colon, which proxies disagree on. */
        char *colon = strchr(name, ':');
        if (!colon || !http_is_token(name, (size_t)(colon - name)))
            return request_refuse(request, 400, "a header is not NAME: VALUE");
        if (request->field_count == MAX_FIELDS)
            return request_refuse(request, 431, "there are too many headers");

        *colon = '\0';
        for (char *c = name; *c; c++)
            *c = (char)tolower(*c);
        const char *value = trim(colon + 1);
        request->fields[request->field_count++] = (struct field){name, value};

        if (strcmp(name, "host") == 0) {
            if (hosts++)
                return request_refuse(request, 400, "there is more than one Host");
            if (!http_is_host(value))
                return request_refuse(request, 400, "Host is not NAME or NAME:PORT");
            if (!request->host)
                request->host = value;
        }
        if (strcmp(name, "connection") == 0) {
            close |= http_list_has(value, "close");
            keep |= http_list_has(value, "keep-alive");
        }
    }
    request->keep_alive = keep && !close;
    return status;
}
