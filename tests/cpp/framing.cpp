// Framing, buffered and partial writes, copying, offsets and paths.
#include "support.hpp"

TASK_TEST(frames_are_taken_whole_or_not_at_all) {
    auto [near, far] = cw::stream_pair();
    const std::string wide(1000, 'x');
    char two[2];
    cw::writer out(far);
    out.write("ab" + wide);
    out.write("--rest");
    out.flush();
    EQUAL(far.write_some("!"), 1);
    far.close();
    CHECK(near.peek(3, 3) == "abx");
    CHECK(near.read_exact(two, 2) && two[1] == 'b');
    CHECK(near.read_until("--", 999, cw::codes).error() == cw::errc::too_long);
    CHECK(near.read_until("--") == wide);
    CHECK(!near.read_until("?") && !near.read_exact(6));
    CHECK(near.read_exact(5) == "rest!");
    CHECK(out.flush(cw::codes).error() == cw::errc::closed);
}

TASK_TEST(a_file_is_written_at_an_offset_copied_listed_and_removed) {
    const std::string folder = "/tmp/coweave-paths-" + std::to_string(getpid());
    cw::directory_create(folder);
    auto file = cw::file::open(folder + "/old", O_RDWR | O_CREAT, 0600);
    file.write_at("abcdef", 0);
    CHECK(file.read_at(10, 4) == "ef");
    auto [near, far] = cw::stream_pair();
    EQUAL(file.copy_some_to(near, 2), 2);
    EQUAL(file.copy_to(near), 4);
    CHECK(far.read_exact(6) == "abcdef");

    cw::path_rename(folder + "/old", folder + "/new");
    const auto entries = cw::directory_list(folder);
    CHECK(entries.size() == 1 && entries[0].name == "new" &&
          entries[0].kind == cw::path_kind::file);
    EQUAL(cw::path_stat(folder + "/new").size, 6);
    CHECK(std::chrono::system_clock::now() - cw::path_lstat(folder).modified < 1h);
    CHECK(cw::path_remove(folder + '\0', cw::codes).error() == cw::errc::invalid);
    file.close();
    cw::path_remove(folder + "/new");
    cw::path_remove(folder);
    CHECK(cw::directory_list(folder, cw::codes).error().value() == -ENOENT);
}

#ifdef CW_HAS_TASK
static cw::task<void> frame_and_copy_in_a_coroutine() {
    auto in = cw::stream_pair(), out = cw::stream_pair();
    cw::writer writer(in.first);
    const std::string wide(1000, 'x');
    co_await writer.write(wide + ":abc", cw::async);
    co_await writer.flush(cw::async);
    in.first.close();
    const auto copied = co_await in.second.copy_to(out.first, cw::async);
    const auto head = co_await out.second.read_until(":", cw::async);
    const auto rest = co_await out.second.read_exact(3, cw::async);
    const auto info = co_await cw::path_stat("/", cw::async);
    const auto entries = co_await cw::directory_list("/", cw::async);
    CHECK(copied == 1004 && head == wide && rest == "abc");
    CHECK(info.kind == cw::path_kind::directory && !entries.empty());
}

TEST(a_coroutine_frames_and_copies) {
    cw::run(frame_and_copy_in_a_coroutine());
}
#endif
