// <coweave/tls.hpp>: throwing, with codes, and awaited.
#include "../c/support.h"
#include <coweave/tls.hpp>

static cw::tls_config server_named(const std::string &name) {
    cw::tls_options options;
    options.identities = {{name + ".pem", name + ".key"}, {"other.pem", "other.key"}};
    options.protocols = {"h2"};
    return cw::tls_config(options);
}

static cw::tls_config client() {
    cw::tls_options options;
    options.roots = "root.pem";
    options.protocols = {"h3", "h2"};
    return cw::tls_config(options);
}

static cw::task<> echo_one_line(cw::stream plain, const cw::tls_config &config) {
    cw::stream secured = co_await cw::tls_accept(std::move(plain), config, cw::async);
    CHECK(cw::tls_info_of(secured).server_name == "www.other.test");
    const auto line = co_await secured.read_line(cw::async);
    co_await secured.write(*line, cw::async);
}

TASK_TEST(a_stackful_client_talks_to_a_stackless_server) {
    auto ends = cw::stream_pair();
    const cw::tls_config config = server_named("server");
    cw::with_group([&](cw::group &group) {
        group.spawn(echo_one_line(std::move(ends.second), config));
        cw::stream secured = cw::tls_connect(std::move(ends.first), "www.other.test", client());
        const cw::tls_info info = cw::tls_info_of(secured);
        CHECK(info.version == "TLSv1.3" && info.protocol == "h2" && !info.peer_certificate.empty());
        secured.write("hello\n");
        CHECK(secured.read_line() == "hello");
    });
}

TASK_TEST(a_failed_handshake_throws_or_returns_its_code) {
    auto ends = cw::stream_pair();
    std::error_code thrown;
    CHECK(cw::tls_info_of(ends.first, cw::codes).error() == cw::errc::state);
    cw::with_group([&](cw::group &group) {
        group.spawn([&] {
            auto refused =
                cw::tls_accept(std::move(ends.second), server_named("expired"), cw::codes);
            CHECK(refused.error() == cw::errc::tls_refused);
        });
        try {
            cw::tls_connect(std::move(ends.first), "localhost", client());
        } catch (const std::system_error &error) {
            thrown = error.code();
        }
    });
    CHECK(thrown == cw::errc::tls_expired);
}

TASK_TEST(a_configuration_that_failed_says_why_and_is_not_taken_for_the_default) {
    std::string what;
    try {
        server_named("absent");
    } catch (const std::system_error &error) {
        what = error.what();
    }
    CHECK(what.find("absent.pem\": No such file") != std::string::npos);

    cw::tls_options options;
    options.roots = "";
    const cw::tls_config failed(options, cw::codes);
    CHECK(!failed && failed.error() == cw::errc::tls_config && !failed.message().empty());
    auto ends = cw::stream_pair();
    CHECK(cw::tls_connect(std::move(ends.first), "localhost", failed, cw::codes).error() ==
          cw::errc::invalid);
    CHECK(!ends.second.read_line());
}
