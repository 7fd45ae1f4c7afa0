/* The command line. */
#include "gateway.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct options options = {.host = "127.0.0.1"};

static const struct number {
    const char *name, *preset, *help;
    int64_t *value;
    int64_t greatest; /* 0 for a time. */
} numbers[] = {
    {"port", "8080", "0 picks a free one", &options.port, 65535},
    {"threads", "1", "each has a Lua state; 0 is one for each core", &options.threads, 1024},
    {"inspect-port", "off", "metrics and the task dump, on loopback", &options.inspect_port, 65535},
    {"max-body", "1048576", "bytes in a request's body", &options.max_body, INT32_MAX},
    {"max-connections", "10000", "more wait their turn; 0 is no limit", &options.max_connections,
     INT32_MAX},
    {"handler-timeout", "5", "then the handler is cancelled: 504", &options.handler_timeout, 0},
    {"client-timeout", "10", "then a stalled client is dropped", &options.client_timeout, 0},
    {"drain-timeout", "10", "for requests to finish after SIGTERM", &options.drain_timeout, 0},
    {"cpu-budget", "0.5", "for a handler between two waits: 500", &options.cpu_budget, 0},
    {"stats-interval", "10", "between reports in the log", &options.stats_interval, 0},
};
enum { NUMBERS = sizeof numbers / sizeof *numbers };
enum { HOST = NUMBERS, CERTIFICATE, KEY, TRACE_FLAG, HELP, FLAGS };

static _Noreturn void usage(FILE *out, int status) {
    fprintf(out, "usage: gateway [options] handler.lua\n\n  --%-16s %-10s %s\n", "host",
            "127.0.0.1", "0.0.0.0 or :: is every address");
    for (const struct number *n = numbers; n < numbers + NUMBERS; n++)
        fprintf(out, "  --%-16s %-10s %s\n", n->name, n->preset, n->help);
    fprintf(out, "  --%-27s %s\n", "certificate FILE", "serve HTTPS, with this chain in PEM form");
    fprintf(out, "  --%-27s %s\n", "key FILE", "its private key, if that is in another file");
    fprintf(out, "  --%-27s %s\n\n%s\n", "trace",
            "log each request, and keep a trace for --inspect-port",
            "Times are seconds (0.5, 2s), milliseconds (500ms), or \"off\".");
    exit(status);
}

static bool parse_time(const char *text, int64_t *time) {
    if (strcmp(text, "off") == 0) {
        *time = CW_FOREVER;
        return true;
    }
    char *unit;
    double count = strtod(text, &unit);
    count *= !*unit || !strcmp(unit, "s") ? SECOND : !strcmp(unit, "ms") ? MILLISECOND : 0;
    if (!(count >= 1 && count < 9e18))
        return false;
    *time = (int64_t)count;
    return true;
}

static void set_number(const struct number *number, const char *text) {
    if (number->greatest && !strcmp(text, "off") && !strcmp(number->preset, "off")) {
        *number->value = -1;
        return;
    } else if (number->greatest) {
        char *end;
        *number->value = strtoll(text, &end, 10);
        if (*text && !*end && *number->value >= 0 && *number->value <= number->greatest)
            return;
        fprintf(stderr, "gateway: --%s needs a whole number from 0 to %lld, not \"%s\"\n",
                number->name, (long long)number->greatest, text);
    } else {
        if (parse_time(text, number->value))
            return;
        fprintf(stderr, "gateway: --%s needs a time above zero (0.5, 500ms) or off, not \"%s\"\n",
                number->name, text);
    }
    exit(2);
}

void options_parse(int argc, char **argv) {
    struct option flags[FLAGS + 1] = {
        [HOST] = {"host", required_argument, NULL, HOST},
        [CERTIFICATE] = {"certificate", required_argument, NULL, CERTIFICATE},
        [KEY] = {"key", required_argument, NULL, KEY},
        [TRACE_FLAG] = {"trace", no_argument, NULL, TRACE_FLAG},
        [HELP] = {"help", no_argument, NULL, 'h'}};
    for (int i = 0; i < NUMBERS; i++) {
        flags[i] = (struct option){numbers[i].name, required_argument, NULL, i};
        set_number(&numbers[i], numbers[i].preset);
    }
    for (int flag; (flag = getopt_long(argc, argv, "h", flags, NULL)) != -1;) {
        if (flag < NUMBERS)
            set_number(&numbers[flag], optarg);
        else if (flag == HOST)
            options.host = optarg;
        else if (flag == CERTIFICATE)
            options.certificate = optarg;
        else if (flag == KEY)
            options.key = optarg;
        else if (flag == TRACE_FLAG)
            options.trace = true;
        else
            flag == 'h' ? usage(stdout, 0) : usage(stderr, 2);
    }
    if (optind != argc - 1)
        usage(stderr, 2);
    if (options.key && !options.certificate) {
        fputs("gateway: --key needs --certificate\n", stderr);
        exit(2);
    }
    options.script = argv[optind];
}
