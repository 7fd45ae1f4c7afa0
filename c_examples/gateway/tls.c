/* --certificate and --key: one TLS configuration, which the connections of every loop share. */
#include "gateway.h"

#include <coweave/tls.h>

static cw_tls_config *config;

int tls_load(void) {
    if (!options.certificate)
        return 0;
    cw_tls_options settings = {.size = sizeof settings,
                               .certificate = options.certificate,
                               .key = options.key,
                               .protocols = (const char *[]){"http/1.1", "http/1.0", NULL}};
    char message[1024];
    int status = cw_tls_config_create(&config, &settings, message, sizeof message);
    if (status < 0)
        log_line("C", "cannot use the certificate: %s", message);
    return status;
}

int tls_accept(cw_stream **stream) {
    int status = cw_tls_accept(stream, *stream, config);
    if (status < 0 && status != CW_ECANCELED)
        TRACE("C", "a TLS handshake failed: %s", cw_strerror(status));
    return status;
}

void tls_unload(void) {
    if (config)
        cw_tls_config_destroy(config);
    config = NULL;
}
