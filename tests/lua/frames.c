/* A script in a host that steps the loop once a frame, and advances its clock. */
#include "host.h"

static int frames_counted(void) {
    lua_getglobal(L, "frames");
    const int frames = (int)lua_tointeger(L, -1);
    lua_pop(L, 1);
    return frames;
}

TEST(a_busy_script_misses_no_frame_and_sleeps_by_the_hosts_clock) {
    cw_loop *loop;
    open_lua();
    OK(cw_loop_create(&loop));
    OK(cw_spawn(NULL, script_task,
                "local channel = cw.channel(1)\n"
                "for frame = 1, 5 do\n"
                "  for item = 1, 1000 do channel:send(item); channel:recv() end\n"
                "  frames = frame\n"
                "  assert(cw.step_wait())\n"
                "end\n"
                "cw.sleep(3600)",
                NULL));
    for (int frame = 1; frame <= 5; frame++) {
        OK(cw_loop_advance(loop, 20 * MS));
        EQUAL(cw_loop_step(loop), 1);
        EQUAL(frames_counted(), frame);
    }
    EQUAL(cw_loop_step(loop), 1);
    OK(cw_loop_advance(loop, 3600000 * MS));
    EQUAL(cw_loop_step(loop), 0);
    OK(cw_loop_destroy(loop));
    lua_close(L);
}

LUA_TEST(there_is_no_next_step_without_a_host) {
    script("assert(not pcall(cw.step_wait))");
}
