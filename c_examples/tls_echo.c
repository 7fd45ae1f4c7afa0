/* A TLS echo server on loopback: tls_echo PORT CERTIFICATE.PEM KEY.PEM
 *
 * A task has a stack, so it can wait from deep inside OpenSSL. Given a BIO that calls cw_read and
 * cw_write, OpenSSL is used as if it blocked: no SSL_ERROR_WANT_READ, and no state machine.
 *
 *     cc tls_echo.c $(pkg-config --cflags --libs coweave openssl) */
#include <coweave.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define CLIENT_TIMEOUT INT64_C(60000000000)

static SSL_CTX *context;
static BIO_METHOD *stream_method;

static int stream_read(BIO *bio, char *buffer, size_t capacity, size_t *count) {
    *count = 0;
    return cw_read(BIO_get_data(bio), buffer, capacity, count) == 0 && *count > 0;
}

static int stream_write(BIO *bio, const char *data, size_t length, size_t *count) {
    return cw_write(BIO_get_data(bio), data, length, count) == 0;
}

static long stream_control(BIO *bio, int command, long number, void *pointer) {
    (void)bio, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* OpenSSL's queue of errors is the thread's, so tasks share it. That is why this goes by what the
 * calls return and not by SSL_get_error, and takes the queue only as a hint for the log. */
static void converse(SSL *tls, cw_scope *deadline) {
    if (SSL_accept(tls) != 1) {
        const char *reason = ERR_reason_error_string(ERR_peek_error());
        fprintf(stderr, "no handshake: %s\n", reason ? reason : "the connection ended");
        return;
    }
    char buffer[16384];
    size_t count;
    while (SSL_read_ex(tls, buffer, sizeof buffer, &count) &&
           SSL_write_ex(tls, buffer, count, &count))
        cw_scope_set_timeout(deadline, CLIENT_TIMEOUT);
    if (SSL_get_shutdown(tls) & SSL_RECEIVED_SHUTDOWN)
        SSL_shutdown(tls);
}

static int echo(void *stream) {
    SSL *tls = SSL_new(context);
    BIO *bio = tls ? BIO_new(stream_method) : NULL;
    cw_scope *deadline;
    if (bio) {
        BIO_set_data(bio, stream);
        BIO_set_init(bio, 1);
        SSL_set_bio(tls, bio, bio);
        if (cw_scope_enter(&deadline, CLIENT_TIMEOUT, 0) == 0) {
            converse(tls, deadline);
            cw_scope_exit(deadline);
        }
    }
    SSL_free(tls);
    ERR_clear_error();
    return cw_stream_close(stream);
}

static int accept_clients(void *listener) {
    cw_stream *stream;
    int status;
    while ((status = cw_listener_accept(listener, &stream)) == 0)
        if (cw_spawn(NULL, echo, stream, NULL) < 0)
            cw_stream_close(stream);
    return status;
}

/* Returning cancels the root group: the task that accepts, and every client's. */
static int serve(void *listener) {
    cw_signals *signals;
    int number, status = cw_signals_open(&signals, (int[]){SIGINT, SIGTERM}, 2);
    if (status < 0)
        return status;
    printf("listening on 127.0.0.1:%d\n", cw_listener_port(listener));
    fflush(stdout);
    if ((status = cw_spawn(NULL, accept_clients, listener, NULL)) == 0)
        status = cw_signals_wait(signals, &number);
    cw_signals_close(signals);
    return status;
}

int main(int argc, char **argv) {
    char *end = NULL;
    long port = argc == 4 ? strtol(argv[1], &end, 10) : -1;
    if (port < 0 || port > 65535 || *end) {
        fputs("usage: tls_echo PORT CERTIFICATE.PEM KEY.PEM\n", stderr);
        return 2;
    }
    if (!(context = SSL_CTX_new(TLS_server_method())) ||
        SSL_CTX_use_certificate_chain_file(context, argv[2]) != 1 ||
        SSL_CTX_use_PrivateKey_file(context, argv[3], SSL_FILETYPE_PEM) != 1 ||
        SSL_CTX_check_private_key(context) != 1 ||
        !(stream_method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "cw_stream"))) {
        ERR_print_errors_fp(stderr);
        return 1;
    }
    BIO_meth_set_read_ex(stream_method, stream_read);
    BIO_meth_set_write_ex(stream_method, stream_write);
    BIO_meth_set_ctrl(stream_method, stream_control);

    cw_listener *listener;
    int status = cw_tcp_listen(&listener, "127.0.0.1", (uint16_t)port);
    if (status == 0) {
        status = cw_run(serve, listener);
        cw_listener_close(listener);
    }
    if (status < 0)
        fprintf(stderr, "tls_echo: %s\n", cw_strerror(status));
    BIO_meth_free(stream_method);
    SSL_CTX_free(context);
    return status < 0;
}
