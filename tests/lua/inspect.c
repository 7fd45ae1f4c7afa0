/* Lua in the dumps and reports of a C host. */
#include "host.h"

#include "../c/capture.h"
#include <signal.h>

static int await_anyhow(void *source) {
    await(source, 0);
    return 0;
}

LUA_TEST(a_dump_follows_a_task_through_nested_awaits) {
    cw_group *group;
    OK(cw_group_open(&group, 0, 0));
    OK(cw_spawn(group, await_anyhow,
                "local function inner()\n"
                "  nap(1e9)\n"
                "end\n"
                "await(inner)",
                NULL));
    OK(cw_pause());
    const char *text = dump(0), *inner = strstr(text, "]:2: in function");
    HAS(text, "[C]: in function 'nap'");
    HAS(inner ? inner : text, "]:4: in main chunk");
    CHECK(inner);
    OK(cw_group_cancel(group));
    OK(cw_group_join(group));
}

static int close_and_dump(void *unused) {
    (void)unused;
    HAS(dump(0), "in main chunk");
    lua_close(L); /* A protothread cannot wait for the state's tasks to end. */
    HAS(dump(0), "cancelled");
    LACKS(dump(0), "in main chunk");
    return 0;
}

TASK_TEST(a_dump_does_not_read_a_closed_state) {
    cw_group *group;
    open_lua();
    OK(cw_group_open(&group, 0, 0));
    OK(cw_spawn(group, await_anyhow, "cw.sleep(1e6)", NULL));
    OK(cw_spawn_pt(group, close_and_dump, NULL));
    OK(cw_group_join(group));
}

LUA_TEST(a_script_can_ask_for_a_dump_on_a_signal) {
    script("cw.dump_signal(check.signal, 'json')");
    capture_stderr();
    raise(SIGUSR1);
    script("cw.sleep(0.002)");
    const char *text = captured_stderr();
    HAS(text, "\"traceback\":[\"[C]: in function 'sleep'\"");
    script("cw.dump_signal()");
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
}

LUA_TEST(a_script_can_have_stalls_reported) {
    capture_stderr();
    script("local function hog(name)\n"
           "  cw.task_name(name)\n"
           "  local start = cw.now()\n"
           "  repeat until cw.now() - start > 0.003\n"
           "end\n"
           "cw.report_stalls(0.002) check.in_child(hog, 'seen\\n')\n"
           "cw.report_stalls() check.in_child(hog, 'missed')");
    const char *text = captured_stderr();
    HAS(text, "\"seen\\n\" held the loop for ");
    LACKS(text, "missed");
}
