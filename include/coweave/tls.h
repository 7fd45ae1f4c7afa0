/* TLS as a stream, on rustls: versions 1.2 and 1.3, client and server.
 *
 * This is a library of its own: `pkg-config coweave-tls`, or `coweave::tls` in CMake. Its errors,
 * CW_TLS_E*, are in <coweave.h>, and cw_strerror describes them. */
#ifndef COWEAVE_TLS_H
#define COWEAVE_TLS_H

#include "../coweave.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The roots, certificates and keys are PEM text, rather than the paths of PEM files. */
#define CW_TLS_PEM_TEXT 1
/** A client accepts any certificate, so that anyone on the path can pose as the server. */
#define CW_TLS_INSECURE_NO_VERIFY 2
/** A server asks for a client's certificate, and verifies any that it gets against `roots`. */
#define CW_TLS_ASK_CLIENT 4
/** Like `CW_TLS_ASK_CLIENT`, and a client that shows none is refused. */
#define CW_TLS_REQUIRE_CLIENT 8

/** What connections are made with. It never changes, and any thread may use it. */
typedef struct cw_tls_config cw_tls_config;

/** A further certificate and key of a server, as in `cw_tls_options`. */
typedef struct cw_tls_identity {
    const char *certificate;
    const char *key;
} cw_tls_identity;

/** The settings of a `cw_tls_config`. Zero is each field's default. */
typedef struct cw_tls_options {
    /** `sizeof(cw_tls_options)`, which lets the struct grow. */
    size_t size;
    /** Any of the `CW_TLS_` flags. */
    uint64_t flags;
    /** The certificates to trust, in place of the system's. */
    const char *roots;
    /** Our chain of certificates, our own first. A server needs one; a client shows it if asked. */
    const char *certificate;
    /** Its private key, if that is not in `certificate` too. */
    const char *key;
    /**
     * More of a server's, up to one whose certificate is NULL. A client gets the first of all that
     * is valid for the name it asks for (SNI), and otherwise `certificate`.
     */
    const cw_tls_identity *other_identities;
    /** The application protocols to offer or accept (ALPN), best first, up to a NULL. */
    const char *const *protocols;
} cw_tls_options;

/** What a handshake has settled. Its pointers are valid until the stream is closed. */
typedef struct cw_tls_info {
    /** `sizeof(cw_tls_info)`, which the caller sets. */
    size_t size;
    /** "TLSv1.2" or "TLSv1.3". */
    const char *version;
    /** The application protocol, or NULL unless both sides named any. */
    const char *protocol;
    /** On a server, the name that the client asked for, or NULL. */
    const char *server_name;
    /** The peer's own certificate in DER form, or NULL if it showed none. */
    const unsigned char *peer_certificate;
    size_t peer_certificate_size;
} cw_tls_info;

/**
 * Makes a configuration. `options` may be NULL. It needs no task, and reading the files blocks the
 * thread.
 *
 * Returns `CW_TLS_ECONFIG` if a file cannot be read or its contents cannot be used. `message`,
 * unless NULL, then names the file and the cause, in at most `capacity` bytes with the NUL.
 */
int cw_tls_config_create(cw_tls_config **config, const cw_tls_options *options, char *message,
                         size_t capacity);

/** Frees the configuration. Handshakes that have begun with it, and their streams, go on. */
int cw_tls_config_destroy(cw_tls_config *config);

/**
 * Makes a client's handshake on `plain`, and verifies that the server is `host`: a name or an IP
 * address. With a NULL `config` it trusts the system's roots, or those of `SSL_CERT_FILE`.
 *
 * On success `secured` owns `plain`. Otherwise the caller closes `plain`, which is of no further
 * use. Bytes that `plain` has read ahead are taken as TLS, never as secured data, so a connection
 * may be upgraded after an exchange in the clear.
 */
int cw_tls_connect(cw_stream **secured, cw_stream *plain, const char *host,
                   const cw_tls_config *config);

/** Like `cw_tls_connect`, for a server. Returns `CW_TLS_ECONFIG` if `config` has no certificate. */
int cw_tls_accept(cw_stream **secured, cw_stream *plain, const cw_tls_config *config);

/** Fills `info`. Returns `CW_ESTATE` unless `stream` is one that this thread has secured. */
int cw_tls_info_get(const cw_stream *stream, cw_tls_info *info);

#ifdef __cplusplus
}
#endif

#endif
