/* Handles that scripts leave to the collector do not use up the descriptors. */
#include "host.h"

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
           "  {cw.open, '/dev/null'}, {cw.signals, cw.SIGUSR1},\n"
           "  {cw.process, {'true'}, {output = 'pipe'}}, {cw.stream_adopt, reader:fd()},\n"
           "  {cw.listener_adopt, tcp:fd()}, {cw.udp_adopt, udp:fd()},\n"
           "} do\n"
           "  check.in_child(exhaust)\n"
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
