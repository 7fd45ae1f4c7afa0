/* The CPU budget holds on a pool's loop and in a forked child as it does elsewhere. */
#include "host.h"

#include <sys/wait.h>

static int work_between_waits(void *unused) {
    (void)unused;
    open_lua();
    OK(cw_lua_budget_set(L, 20 * MS));
    script("local start = os.clock()\n"
           "while os.clock() - start < 0.1 do\n"
           "  for _ = 1, 5000 do end\n"
           "  cw.sleep(0)\n"
           "end");
    EQUAL(await("while true do end", 0), CW_ELUA);
    CHECK(top_contains("CPU budget exceeded"));
    lua_close(L);
    return 0;
}

TASK_TEST(a_wait_renews_the_budget_on_a_pools_loop) {
    cw_loop_pool *pool;
    cw_parallel *group;
    OK(cw_loop_pool_create(&pool, 1));
    OK(cw_parallel_open(&group, pool, 0, 0));
    OK(cw_parallel_spawn(group, 0, work_between_waits, NULL, NULL));
    OK(cw_parallel_join(group));
    OK(cw_loop_pool_destroy(pool));
}

static pid_t child = -1;

static int fork_here(lua_State *T) {
    child = fork();
    lua_pushboolean(T, child == 0);
    return 1;
}

/* The child's CPU clock starts at zero, behind the time that the parent noted. */
LUA_TEST(a_forked_child_does_not_get_its_parents_cpu_time_as_extra_budget) {
    lua_register(L, "fork", fork_here);
    script("repeat until os.clock() > 0.3");
    OK(cw_lua_budget_set(L, 50 * MS));
    int status = await("for _ = 1, 5000 do end\n"
                       "if fork() then repeat until os.clock() > 0.25 end",
                       0);
    if (child == 0)
        _exit(status != CW_ELUA || !top_contains("CPU budget exceeded"));
    OK(status);
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}
