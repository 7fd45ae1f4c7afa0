/* Whom each side believes, and reading PEM files as people have them. */
#include "support.h"

static void expect(const cw_tls_config *ours, const char *host, const cw_tls_config *theirs,
                   int status) {
    connect_with(ours, host, theirs);
    EQUAL(client.status, status);
    close_both();
}

TASK_TEST(an_error_says_what_is_wrong_with_the_certificate) {
    expect(CLIENT, "localhost", SERVER("expired"), CW_TLS_EEXPIRED);
    expect(CLIENT, "localhost", SERVER("future"), CW_TLS_ENOTYETVALID);
    expect(CLIENT, "elsewhere.test", SERVER("server"), CW_TLS_EWRONGNAME);
    expect(CLIENT, "127.0.0.2", SERVER("server"), CW_TLS_EWRONGNAME);
    expect(CLIENT, "localhost", SERVER("self"), CW_TLS_EUNTRUSTED);
    expect(CONFIG(.roots = "self.pem"), "localhost", SERVER("server"), CW_TLS_EUNTRUSTED);
    expect(CLIENT, "localhost", SERVER("client"), CW_TLS_ECERTIFICATE);
    CHECK(strstr(cw_strerror(CW_TLS_EEXPIRED), "expired"));
    CHECK(strstr(cw_strerror(CW_TLS_EWRONGNAME), "wrong name"));
}

TASK_TEST(a_host_is_a_name_or_an_address_as_people_write_them) {
    const char *hosts[] = {"LocalHost", "localhost.", "127.0.0.1", "::1", "[::1]"};
    for (size_t i = 0; i < sizeof hosts / sizeof *hosts; i++)
        expect(CLIENT, hosts[i], SERVER("server"), 0);
}

TASK_TEST(a_self_signed_certificate_can_be_trusted_and_keeps_its_name_and_dates) {
    expect(CONFIG(.roots = "self.pem"), "localhost", SERVER("self"), 0);
    expect(CONFIG(.roots = "self.pem"), "elsewhere.test", SERVER("self"), CW_TLS_EWRONGNAME);
    expect(CONFIG(.roots = "old-self.pem"), "localhost",
           CONFIG(.certificate = "old-self.pem", .key = "self.key"), CW_TLS_EEXPIRED);
}

TASK_TEST(with_no_configuration_it_verifies_against_the_systems_roots) {
    OK(unsetenv("SSL_CERT_DIR"));
    OK(setenv("SSL_CERT_FILE", "missing.pem", 1));
    expect(NULL, "localhost", SERVER("server"), CW_TLS_ENOROOTS);
    OK(setenv("SSL_CERT_FILE", "root.pem", 1));
    expect(NULL, "localhost", SERVER("server"), 0);
    expect(NULL, "localhost", SERVER("self"), CW_TLS_EUNTRUSTED);
    expect(CONFIG(.flags = CW_TLS_INSECURE_NO_VERIFY), "elsewhere.test", SERVER("expired"), 0);
}

#ifdef _WIN32
TASK_TEST(the_roots_are_those_of_windows_own_store_unless_a_variable_names_others) {
    OK(unsetenv("SSL_CERT_DIR") | unsetenv("SSL_CERT_FILE"));
    expect(NULL, "localhost", SERVER("server"), CW_TLS_EUNTRUSTED); /* and not CW_TLS_ENOROOTS */
}

TASK_TEST(a_path_is_utf8) {
    FILE *from = fopen("root.pem", "rb"), *to = _wfopen(L"\u6839.pem", L"wb");
    for (int byte; (byte = fgetc(from)) != EOF;)
        fputc(byte, to);
    OK(fclose(from) | fclose(to));
    expect(CONFIG(.roots = "\xe6\xa0\xb9.pem"), "localhost", SERVER("server"), 0);
}
#endif

TASK_TEST(a_server_picks_its_certificate_by_name) {
    cw_tls_identity others[] = {{"other.pem", "other.key"}, {NULL, NULL}};
    cw_tls_config *both = CONFIG(.certificate = "combined.pem", .other_identities = others);
    expect(CLIENT, "127.0.0.1", both, 0);
    expect(CLIENT, "unknown.test", both, CW_TLS_EWRONGNAME);
    connect_with(CLIENT, "www.other.test", both);
    OK(client.status);
    OK(strcmp(info_of(server.stream).server_name, "www.other.test"));
    CHECK(!info_of(client.stream).server_name && !info_of(client.stream).protocol);
    close_both();
}

TASK_TEST(the_server_picks_the_application_protocol) {
    const char *served[] = {"h2", "http/1.1", NULL}, *asked[] = {"http/1.1", "h2", NULL};
    cw_tls_config *theirs = CONFIG(.certificate = "combined.pem", .protocols = served);
    connect_with(CONFIG(.roots = "root.pem", .protocols = asked), "localhost", theirs);
    OK(strcmp(info_of(client.stream).protocol, "h2") |
       strcmp(info_of(server.stream).protocol, "h2"));
    OK(strcmp(info_of(client.stream).version, "TLSv1.3"));
    close_both();
    expect(CONFIG(.roots = "root.pem", .protocols = (const char *[]){"smtp", NULL}), "localhost",
           theirs, CW_TLS_EINCOMPATIBLE);
}

TASK_TEST(a_server_verifies_a_clients_certificate) {
    cw_tls_config *known =
        CONFIG(.roots = "root.pem", .certificate = "client.pem", .key = "client.key");
    cw_tls_config *unknown =
        CONFIG(.roots = "root.pem", .certificate = "self.pem", .key = "self.key");
    struct {
        cw_tls_config *config;
        uint64_t flags;
        int status;
    } cases[] = {{known, CW_TLS_REQUIRE_CLIENT, 0},
                 {CLIENT, CW_TLS_REQUIRE_CLIENT, CW_TLS_ENOCERTIFICATE},
                 {CLIENT, CW_TLS_ASK_CLIENT, 0},
                 {unknown, CW_TLS_ASK_CLIENT, CW_TLS_EUNTRUSTED}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char byte;
        size_t count;
        connect_with(
            cases[i].config, "localhost",
            CONFIG(.flags = cases[i].flags, .roots = "root.pem", .certificate = "combined.pem"));
        EQUAL(server.status, cases[i].status);
        if (server.status == 0)
            EQUAL(info_of(server.stream).peer_certificate_size > 0, cases[i].config == known);
        else /* In TLS 1.3 the client's handshake is over before the server has looked. */
            EQUAL(cw_read(client.stream, &byte, 1, &count), CW_TLS_EREFUSED);
        close_both();
    }
}

TASK_TEST(each_usual_form_of_key_and_file_is_read) {
    const char *files[] = {"combined.pem", "crlf.pem", "cr.pem",
                           "indented.pem", "bom.pem",  "joined.pem"};
    char text[8192] = "";
    expect(CLIENT, "localhost", SERVER("pkcs1"), 0);
    expect(CLIENT, "localhost", SERVER("sec1"), 0);
    expect(CLIENT, "localhost", SERVER("ed25519"), 0);
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        expect(CLIENT, "localhost", CONFIG(.certificate = files[i]), 0);
    FILE *file = fopen("combined.pem", "r");
    CHECK(fread(text, 1, sizeof text - 1, file) > 0 && feof(file) && fclose(file) == 0);
    expect(CLIENT, "localhost", CONFIG(.flags = CW_TLS_PEM_TEXT, .certificate = text), 0);
}

static void refused(cw_tls_options options, int status, const char *file, const char *cause) {
    cw_tls_config *config = NULL;
    char message[256], little[4];
    EQUAL(cw_tls_config_create(&config, &options, message, sizeof message), status);
    check_equal(strstr(message, file) && strstr(message, cause), 1, message, __FILE__, __LINE__);
    EQUAL(cw_tls_config_create(&config, &options, little, sizeof little), status);
    CHECK(!config && strlen(little) == 3);
}

#define REFUSED(file, cause, ...)                                                                  \
    refused((cw_tls_options){__VA_ARGS__}, CW_TLS_ECONFIG, file, cause)

TEST(a_message_names_the_file_and_the_cause) {
#ifdef _WIN32 /* whose texts are in the user's language */
    REFUSED("missing.pem", "os error 2", .roots = "missing.pem");
#else
    REFUSED("missing.pem", "No such file", .roots = "missing.pem");
    REFUSED("/dev/zero", "16 MiB", .roots = "/dev/zero");
#endif
    REFUSED("server.der", "DER", .certificate = "server.der");
    REFUSED("cut-short.pem", "damaged: it has no \"-----END\" line", .roots = "cut-short.pem");
    REFUSED("server.pem", "no private key", .certificate = "server.pem");
    REFUSED("server.key", "no certificate", .certificate = "server.key", .key = "server.pem");
    REFUSED("other.key", "not that of the key", .certificate = "server.pem", .key = "other.key");
    REFUSED("encrypted.key", "passphrase", .certificate = "server.pem", .key = "encrypted.key");
    REFUSED("encrypted-pkcs1.key", "passphrase", .certificate = "pkcs1.pem",
            .key = "encrypted-pkcs1.key");
    REFUSED("", "a path that is PEM text", .certificate = "-----BEGIN PRIVATE KEY-----\nsecret");
    REFUSED("", "need roots", .flags = CW_TLS_REQUIRE_CLIENT, .certificate = "combined.pem");
    REFUSED("", "1 to 255", .protocols = (const char *[]){"", NULL});
    refused((cw_tls_options){.flags = 16}, CW_EINVAL, "", "flags");
    refused((cw_tls_options){.size = 8}, CW_EINVAL, "", "size");
    refused((cw_tls_options){.key = "server.key"}, CW_EINVAL, "", "missing");
}
