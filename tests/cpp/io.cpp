// Streams, sockets, files, processes and signals.
#include "support.hpp"

/// A range that makes each part when it is asked for, as a `std::views::transform` does.
template <class Part> struct made_parts {
    struct iterator {
        Part operator*() const {
            return Part("a part that is too long to be kept in a string itself");
        }
        void operator++() {
            left--;
        }
        bool operator!=(const iterator &other) const {
            return left != other.left;
        }
        int left;
    };
    iterator begin() const {
        return {3};
    }
    iterator end() const {
        return {0};
    }
};

TASK_TEST(writev_keeps_the_strings_that_a_range_makes) {
    auto [near, far] = cw::stream_pair();
    near.writev(made_parts<std::string>());
    near.writev(made_parts<std::string_view>());
    near.write("\n");
    std::string expected;
    for (const std::string &part : made_parts<std::string>())
        expected += part + part;
    CHECK(far.read_line() == expected);
}

TASK_TEST(tcp_carries_lines_and_owners_close_their_descriptors) {
    cw::sleep(1us);
    const int before = open_descriptors();
    {
        cw::listener listener = cw::tcp_listen("127.0.0.1", 0);
        cw::stream client = cw::tcp_connect("127.0.0.1", listener.port());
        cw::stream server = listener.accept();
        CHECK(client.peer_address() == listener.local_address());
        CHECK(server.peer_address() == client.local_address());

        const std::string wide(1000, 'x'), with_nul("a\0b", 3);
        client.writev({with_nul, "\r\n", wide, "\n\nlast"});
        client.shutdown(cw::sides::write);
        CHECK(server.read_line() == with_nul);
        FAILS(cw::errc::too_long, server.read_line(999));
        CHECK(server.read_line(1000) == wide && server.read_line() == "");
        CHECK(server.read_line() == "last" && !server.read_line());

        listener.shutdown();
        FAILS(cw::errc::closed, listener.accept());
        const std::uint16_t port = listener.port();
        FAILS(std::errc::address_in_use, cw::tcp_listen("127.0.0.1", port));
    }
    EQUAL(open_descriptors(), before);
}

TASK_TEST(a_socket_option_can_be_a_duration) {
    cw::listener listener = cw::tcp_listen("127.0.0.1", 0);
    cw::stream client = cw::tcp_connect("127.0.0.1", listener.port());
    client.set_option(cw::socket_option::keep_alive, 5s);
    EQUAL(client.option(cw::socket_option::keep_alive), 5000 * MILLISECOND);
}

TASK_TEST(a_cancelled_write_says_how_much_went_out) {
    auto ends = cw::stream_pair();
    const std::string data(4 << 20, 'x');
    std::size_t sent = 0, received = 0;
    const auto write = [&](cw::scope &scope) {
        cw::spawn(body([&] { scope.cancel(); }));
        ends.first.write(data.data(), data.size(), &sent);
    };
    FAILS(cw::errc::cancelled, cw::with_scope(write));
    ends.first.close();
    for (std::string part; !(part = ends.second.read(SIZE_MAX)).empty();)
        received += part.size();
    CHECK(sent > 0 && sent < data.size() && received == sent);
#ifndef _WIN32 // where the pair is TCP, on which only a later write fails
    FAILS(std::errc::broken_pipe, ends.second.write("x"));
#endif
    FAILS(cw::errc::invalid, ends.first.write("x"));
}

TASK_TEST(foreign_descriptors_can_be_waited_for_and_adopted) {
    int ends[2];
    OK(pipe(ends));
    std::vector<cw::fd_entry> entries{{ends[0], cw::sides::read}, {ends[1], cw::sides::write}};
    cw::fd_wait_many(entries);
    CHECK(entries[0].ready == cw::sides::none && entries[1].ready == cw::sides::write);
    cw::stream::adopt(ends[1]).write("hi");
    CHECK(cw::fd_wait(ends[0], cw::sides::read) == cw::sides::read);
    char buffer[8];
    EQUAL(cw::stream::adopt(ends[0]).read(buffer, sizeof buffer), 2);
    FAILS(std::errc::bad_file_descriptor, cw::fd_wait(ends[0], cw::sides::read));
}

TASK_TEST(a_unix_socket_is_opened_by_its_path) {
    char folder[] = "/tmp/coweave-XXXXXX";
    CHECK(mkdtemp(folder));
    const std::string path = folder + std::string("/it");
    {
        cw::listener listener = cw::unix_listen(path);
        cw::unix_connect(path).write("local");
        CHECK(cw::listener::adopt(dup(listener.fd())).accept().read(10) == "local");
    }
    OK(rmdir(folder));
}

TASK_TEST(a_file_is_opened_by_its_whole_path) {
    char folder[] = "/tmp/coweave-XXXXXX";
    CHECK(mkdtemp(folder));
    const std::string path = folder + std::string("/it");
    FAILS(std::errc::no_such_file_or_directory, cw::file::open(path));
    FAILS(cw::errc::invalid, cw::file::create(path + std::string("\0.txt", 5)));
    cw::file out = cw::file::create(path);
    out.write("one\ntwo\n");
    out.sync();
    cw::file in = cw::file::open(path);
    CHECK(in.size() == 8 && in.seek(4) == 4 && in.read_line() == "two");
    in.close();
    out.close();
    OK(unlink(path.c_str()));
    OK(rmdir(folder));
}

TASK_TEST(udp_tells_the_sender_and_whether_a_datagram_was_cut) {
    cw::udp server = cw::udp::bind("127.0.0.1", 0);
    const cw::address at = server.local_address();
    CHECK(cw::resolve(at.host, at.port) == std::vector{at});
    cw::udp client = cw::udp::connect(at.host, at.port);
    client.send("too long");
    char buffer[4];
    const cw::datagram got = cw::udp::adopt(dup(server.fd())).recv(buffer, sizeof buffer);
    CHECK(got.is_truncated && got.length == 4 && got.sender == client.local_address());
    server.send("ok", got.sender);
    EQUAL(client.recv(buffer, sizeof buffer).length, 2);
    FAILS(cw::errc::invalid, server.send("x", cw::address(std::string(100, '1'), 1)));
    client.shutdown(cw::sides::both);
    FAILS(cw::errc::closed, client.recv(buffer, sizeof buffer));
}

#ifdef _WIN32
TASK_TEST(a_process_has_pipes_settings_and_an_exit_status) {
    cw::process_options settings;
    settings.input = settings.output = cw::stdio::pipe();
    settings.directory = "C:\\";
    settings.environment = {{"WORD=hello"}};
    auto child = cw::process::spawn({"cmd", "/c", "echo", "%WORD%", "%CD%&exit", "3"}, settings);
    CHECK(child.output.read_line() == "hello C:\\" && !child.error_output);
    EQUAL(child.wait().code, 3);

    child = cw::process::spawn({"cmd"}, settings);
    CUT_SHORT(child.wait());
    child.kill();
    EQUAL(child.wait().signal, SIGKILL);
}
#else
TASK_TEST(a_process_has_pipes_settings_and_an_exit_status) {
    cw::process_options settings;
    settings.input = settings.output = cw::stdio::pipe();
    settings.directory = "/";
    settings.environment = {{"WORD=hello"}};
    auto child = cw::process::spawn({"sh", "-c", "read x; echo $WORD $x $PWD; exit 3"}, settings);
    child.input.write("you\n");
    CHECK(child.output.read_line() == "hello you /" && !child.error_output);
    EQUAL(child.wait().code, 3);

    child = cw::process::spawn({"cat"}, settings);
    CUT_SHORT(child.wait());
    child.kill();
    EQUAL(child.wait().signal, SIGKILL);
    const auto start = cw::clock::now();
    const int id = cw::process::spawn({"sleep", "100"}).id();
    // The destructor blocks for this long at most, and then leaves the reaping to a thread.
    if (cw::clock::now() - start >= 250ms) {
        within(60s, [&] {
            while (kill(id, 0) == 0)
                cw::sleep(1ms);
        });
    }
    CHECK(waitpid(id, nullptr, WNOHANG) == -1 && errno == ECHILD);
}
#endif

TASK_TEST(a_process_needs_a_program_and_a_directory_that_exists) {
    FAILS(cw::errc::invalid, cw::process::spawn({}));
    cw::process::check_directory("/");
    FAILS(std::errc::no_such_file_or_directory, cw::process::check_directory("/no/such/folder"));
}

TASK_TEST(a_signal_is_a_wait) {
    cw::signals signals{SIGUSR1, SIGUSR2};
    OK(raise(SIGUSR2));
    EQUAL(signals.wait(), SIGUSR2);
    signals.shutdown();
    FAILS(cw::errc::closed, signals.wait());
    FAILS(cw::errc::invalid, cw::signals{SIGKILL});
}
