// Source addresses, listeners' settings, and what is handed to another process.
#include "support.hpp"

TASK_TEST(listeners_share_a_port_and_a_connection_chooses_its_source) {
    cw::listen_options settings;
    settings.backlog = 8;
    settings.reuse_port = true;
    cw::listener first = cw::tcp_listen("127.0.0.1", 0, settings);
    cw::listener second = cw::tcp_listen("127.0.0.1", first.port(), settings);
    first.close();
    cw::stream client = cw::tcp_connect_from("127.0.0.1", second.port(), {"127.0.0.2", 0});
    CHECK(second.accept().peer_address().host == "127.0.0.2");
    CHECK(cw::tcp_connect_from("127.0.0.1", second.port(), {"a name", 0}, cw::codes)
              .error()
              .value() == CW_EINVAL);
}

TASK_TEST(a_listener_and_its_path_go_to_a_successor_and_unclaimed_descriptors_are_closed) {
    const std::string path = "/tmp/coweave-cpp-" + std::to_string(getpid()) + ".sock";
    auto [near, far] = cw::stream_pair();
    cw::sleep(1us);
    const int before = open_descriptors();
    {
        cw::listener old = cw::unix_listen(path, cw::listen_options{4, false});
        near.write_fds("L", {old.fd(), old.fd()});
        old.set_unlink_on_close(false);
    }
    {
        char tag;
        CHECK(far.read_fds(&tag, 1, 1, cw::codes).error() == cw::errc::too_long);
        cw::fd_message message = far.read_fds(&tag, 1, 8);
        CHECK(message.length == 1 && message.fds.size() == 2);
        cw::shared_listener next = cw::listener::adopt(message.fds[0].release()).share();
        next.set_unlink_on_close(true);
        CHECK(next.fd() > 2);
        cw::unix_connect(path).write("hello\n");
        CHECK(next.accept().read_line() == "hello");
    }
    EQUAL(access(path.c_str(), F_OK), -1);
    EQUAL(open_descriptors(), before);
}

TASK_TEST(a_detached_child_runs_on_with_its_numbered_descriptor) {
    auto [near, far] = cw::stream_pair();
    cw::process_options settings;
    settings.fds = {{7, far.fd()}};
    cw::process::spawn({"sh", "-c", "read word <&7; echo $word >&7"}, settings).detach();
    near.write("alive\n");
    CHECK(near.read_line() == "alive");
}
