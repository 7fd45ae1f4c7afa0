/* Which resource a request is for: its target and its host (RFC 9112, section 3.2). */
#include "http.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* The length of the name or IPv4 address that `text` starts with. It may be 0. */
static size_t name_length(const char *text) {
    for (size_t length = 0;; length++) {
        const char *c = text + length;
        if (*c == '%' && http_digit(c[1]) >= 0 && http_digit(c[2]) >= 0)
            length += 2;
        else if (!*c || !(isalnum((unsigned char)*c) || strchr("-._~!$&'()*+,;=", *c)))
            return length;
    }
}

/* The length of the "[IPv6 address]" that `text` starts with, or 0. */
static size_t literal_length(const char *text) {
    char address[sizeof "ffff:ffff:ffff:ffff:ffff:ffff:255.255.255.255"] = "";
    size_t length = strcspn(text + 1, "]");
    if (text[length + 1] != ']' || length >= sizeof address)
        return 0;
    memcpy(address, text + 1, length);
    return is_ipv6_address(address) ? length + 2 : 0;
}

/* The length of the HOST or HOST:PORT that `text` starts with, or 0. */
static size_t host_length(const char *text) {
    size_t length = *text == '[' ? literal_length(text) : name_length(text);
    if (length > 0 && text[length] == ':')
        length += 1 + strspn(text + length + 1, "0123456789");
    return length;
}

bool http_is_host(const char *text) {
    return text[host_length(text)] == '\0';
}

static const char *after_scheme(const char *target) {
    if (strncasecmp(target, "http://", 7) == 0)
        return target + 7;
    return strncasecmp(target, "https://", 8) == 0 ? target + 8 : NULL;
}

int request_parse_target(struct request *request) {
    const char *target = request->path = request->target;
    if (strcmp(request->method, "CONNECT") == 0)
        return request_refuse(request, 501, "the gateway opens no tunnels");
    if (strchr(target, '#'))
        return request_refuse(request, 400, "the target has a #fragment");
    if (strcmp(target, "*") == 0 && strcmp(request->method, "OPTIONS") != 0)
        return request_refuse(request, 400, "the target * is only for OPTIONS");
    if (*target == '/' || strcmp(target, "*") == 0)
        return 0;

    const char *host = after_scheme(target);
    if (!host)
        return request_refuse(request, 400, "the target is not a path, or an http or https URL");
    /* This also refuses USER@HOST, which is a way to disguise the host. */
    size_t length = host_length(host);
    if (length == 0 || length != strcspn(host, "/?"))
        return request_refuse(request, 400, "the target's host is not NAME or NAME:PORT");
    if (length >= MAX_HEAD - request->head_length)
        return request_refuse(request, 414, "the request's first line is too long");

    char *copy = memcpy(request->head + request->head_length, host, length);
    copy[length] = '\0';
    request->head_length += length + 1;
    request->host = copy;
    request->path = host + length;
    return 0;
}
