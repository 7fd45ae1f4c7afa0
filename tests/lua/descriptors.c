/* Handles that scripts leave to the collector do not use up the descriptors, and a close that fails
 * is not lost. */
#include "host.h"

#include <errno.h>
#include <sys/resource.h>

/* Defines `exhaust`, which returns handles to all free descriptors. The collector is stopped, so
 * only the module can free them once they are dropped. */
static void limit_descriptors(void) {
    struct rlimit limit;
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    limit.rlim_cur = 64;
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    OK(luaL_dostring(L, "function exhaust()\n"
                        "  local all = {}\n"
                        "  while true do\n"
                        "    local socket, _, code = cw.udp_bind('127.0.0.1')\n"
                        "    if not socket then check.equal(code, cw.EMFILE) break end\n"
                        "    all[#all + 1] = socket\n"
                        "  end\n"
                        "  collectgarbage 'stop'\n"
                        "  return all\n"
                        "end"));
}

LUA_TEST(every_call_that_makes_a_descriptor_collects_garbage_to_get_one) {
    limit_descriptors();
    script("local path, other = check.unused_path(), check.unused_path()\n"
           "local tcp, unix = assert(cw.listen '127.0.0.1'), assert(cw.unix_listen(path))\n"
           "local reader, udp = assert(cw.pipe()), assert(cw.udp_bind '127.0.0.1')\n"
           "for _, call in ipairs {\n"
           "  {cw.connect, '127.0.0.1', tcp:port()}, {cw.listen, '127.0.0.1'},\n"
           "  {cw.unix_connect, path}, {cw.unix_listen, other}, {cw.pipe}, {cw.stream_pair},\n"
           "  {cw.udp_bind, '127.0.0.1'}, {cw.udp_connect, udp:local_address()},\n"
           "  {cw.open, '/dev/null'}, {cw.signals, cw.SIGUSR1}, {cw.resolve, 'localhost'},\n"
           "  {cw.process, {'true'}, {output = 'pipe'}}, {cw.stream_adopt, reader:fd()},\n"
           "  {cw.listener_adopt, tcp:fd()}, {cw.udp_adopt, udp:fd()},\n"
           "} do\n"
           "  local began = cw.now()\n"
           "  check.in_child(exhaust)\n"
           /* Its last collection frees nothing, and such may take only a tenth of the time. */
           "  cw.sleep(10 * (cw.now() - began))\n"
           "  assert(call[1]((table.unpack or unpack)(call, 2)))\n"
           "end");
}

TEST(a_loop_collects_garbage_to_get_its_descriptors) {
    open_lua();
    limit_descriptors();
    OK(luaL_dostring(L, "coroutine.wrap(function() exhaust() end)() assert(cw.run(cw.pause))"));
    lua_close(L);
}

LUA_TEST(calls_that_keep_failing_do_not_each_collect) {
    limit_descriptors();
    script("local held, collections = exhaust(), 0\n"
           "for _ = 1, 2000 do\n"
           "  check.litter(function() collections = collections + 1 end)\n"
           "  collectgarbage 'stop'\n"
           "  local before = collections\n"
           "  check.equal(select(3, cw.pipe()), cw.EMFILE)\n"
           "  collections = math.min(collections, before + 1)\n"
           "end\n"
           "assert(#held > 0 and collections > 0 and collections < 1000, collections)");
}

static int last_code, report_count;

static void note_report(void *unused, int code, const char *message) {
    (void)unused, (void)message;
    last_code = code;
    report_count++;
}

LUA_TEST(an_accept_collects_garbage_to_get_its_descriptor) {
    limit_descriptors();
    OK(cw_error_hook_set(note_report, NULL));
    script("listener = assert(cw.listen '127.0.0.1')\n"
           "clients = {}\n"
           "for i = 1, 3 do clients[i] = assert(cw.connect('127.0.0.1', listener:port())) end\n"
           "check.in_child(exhaust)\n"
           "first = assert(listener:accept())");
    EQUAL(report_count, 0);
    script("local held = exhaust()\n"
           "local accepting = cw.start(listener.accept, listener)\n"
           "cw.sleep(0.25)\n"
           "assert(not accepting:has_ended())\n"
           "held[1] = nil\n"
           "second = assert(select(2, assert(cw.timeout(60, accepting.join, accepting))))\n"
           "check.equal(cw.timeout(0.15, listener.accept, listener), false)\n"
           "cw.spawn(listener.shutdown, listener)\n"
           "check.equal(select(3, listener:accept()), cw.ECLOSED)\n"
           "assert(held[2])");
    CHECK(report_count > 0);
    EQUAL(last_code, -EMFILE);
}

LUA_TEST(luasockets_accept_times_out_while_no_descriptor_is_left) {
    limit_descriptors();
    OK(cw_error_hook_set(note_report, NULL));
    script("local socket = require 'coweave.socket'\n"
           "local server = assert(socket.bind('127.0.0.1', 0))\n"
           "local client = assert(socket.connect('127.0.0.1', (select(2, server:getsockname()))))\n"
           "local held = exhaust()\n"
           "server:settimeout(0.02)\n"
           "check.equal(check.list(server:accept()), 'nil timeout')\n"
           "assert(client and held[1])");
}

static int close_descriptor(lua_State *T) {
    OK(close((int)lua_tointeger(T, 1)));
    return 0;
}

LUA_TEST(a_close_that_fails_is_returned_or_reported) {
    OK(cw_error_hook_set(note_report, NULL));
    lua_register(L, "close_descriptor", close_descriptor);
    script("function broken()\n"
           "  local file = assert(cw.open 'tests/lua/main.lua')\n"
           "  close_descriptor(file:fd())\n"
           "  return file\n"
           "end\n"
           "check.equal(select(3, broken():close()), cw.EBADF)");
    EQUAL(report_count, 0);
    script("cw.with(broken(), type) check.in_child(broken) check.collect()");
    EQUAL(report_count, 2);
    EQUAL(last_code, -EBADF);
}
