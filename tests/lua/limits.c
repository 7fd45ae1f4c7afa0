/* A host's limits on its scripts: parts, quotas, and how long a shield may last. */
#include "host.h"

#include <stdint.h>

static const struct {
    const char *name;
    uint32_t value;
} constants[] = {
#define NAMED(name)                                                                                \
    { #name, name }
    NAMED(CW_LUA_NETWORK),      NAMED(CW_LUA_UNIX_SOCKETS),      NAMED(CW_LUA_FILES),
    NAMED(CW_LUA_PROCESSES),    NAMED(CW_LUA_SIGNALS),           NAMED(CW_LUA_DESCRIPTORS),
    NAMED(CW_LUA_DIAGNOSTICS),  NAMED(CW_LUA_COOPERATE),         NAMED(CW_LUA_QUOTA_TASKS),
    NAMED(CW_LUA_QUOTA_MEMORY), NAMED(CW_LUA_QUOTA_DESCRIPTORS),
};

/* set_parts(flags) */
static int set_parts(lua_State *T) {
    OK(cw_lua_parts_set(T, (uint32_t)luaL_checkinteger(T, 1)));
    return 0;
}

/* set_quota(quota [, limit]) */
static int set_quota(lua_State *T) {
    size_t limit = (size_t)luaL_optinteger(T, 2, -1);
    OK(cw_lua_quota_set(T, (uint32_t)luaL_checkinteger(T, 1), limit));
    return 0;
}

/* used(quota) -> amount */
static int used(lua_State *T) {
    size_t amount;
    OK(cw_lua_quota_used(T, (uint32_t)luaL_checkinteger(T, 1), &amount));
    lua_pushinteger(T, (lua_Integer)amount);
    return 1;
}

/* Runs the function of limits.lua that has the test's name. */
static void run_case(const char *name) {
    OK(luaL_loadfile(L, "tests/lua/limits.lua"));
    lua_newtable(L);
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++) {
        lua_pushinteger(L, constants[i].value);
        lua_setfield(L, -2, constants[i].name);
    }
    lua_pushcfunction(L, set_parts);
    lua_pushcfunction(L, set_quota);
    lua_pushcfunction(L, used);
    lua_pushstring(L, name);
    int status = cw_lua_await(L, 5, 0);
    if (status == CW_ELUA)
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
    OK(status);
}

#define CASE(name)                                                                                 \
    LUA_TEST(name) {                                                                               \
        run_case(#name);                                                                           \
    }                                                                                              \
    extern int ends_in_a_semicolon

CASE(every_function_belongs_to_the_parts_that_the_manual_says);
CASE(a_descriptors_number_needs_its_part_wherever_it_is_given);
CASE(every_way_to_start_a_task_counts);
CASE(every_way_to_open_a_descriptor_counts);
CASE(connects_under_way_count_as_descriptors);
CASE(an_accept_past_the_quota_loses_no_connection);
CASE(a_shallow_wait_is_allowed_above_the_memory_quota);
CASE(forgotten_handles_are_collected_before_a_refusal);
CASE(every_large_allocation_counts);
CASE(a_deep_stack_counts_and_survives_being_trimmed);
CASE(memory_that_is_freed_no_longer_counts);

LUA_TEST(bad_limits_are_refused) {
    size_t amount;
    EQUAL(cw_lua_parts_set(L, 1u << 31), CW_EINVAL);
    EQUAL(cw_lua_parts_set(NULL, 0), CW_EINVAL);
    EQUAL(cw_lua_quota_set(L, 3, 1), CW_EINVAL);
    EQUAL(cw_lua_quota_used(L, 3, &amount), CW_EINVAL);
    EQUAL(cw_lua_quota_used(L, CW_LUA_QUOTA_TASKS, NULL), CW_EINVAL);
    EQUAL(cw_lua_shield_limit_set(L, -1), CW_EINVAL);
}

static void simulate(cw_task_fn main_task, const char *source) {
    open_lua();
    OK(cw_lua_shield_limit_set(L, 500 * MS));
    OK(cw_simulate(main_task, (void *)source, NULL));
    lua_close(L);
}

static int is_stopped_at_the_limit(void *source) {
    int scope_result;
    EQUAL(await_within(1000 * MS, source, &scope_result), CW_ECANCELED);
    EQUAL(scope_result, CW_ETIMEDOUT);
    EQUAL(cw_now() / MS, 1500);
    return 0;
}

TEST(no_shield_outlasts_the_deadline_by_more_than_the_limit) {
    static const char *const scripts[] = {
        "cw.shield(math.huge, check.forever)",
        "cw.shield(60, cw.shield, 60, check.forever)",
        "while true do cw.shield(0.3, check.forever) end",
        "while true do pcall(cw.shield, 60, check.forever) end",
        "cw.with(function() cw.shield(60, check.forever) end, check.forever)",
        "check.in_child(cw.shield, 60, check.forever)",
        "cw.shield(60, check.in_child, cw.shield, 60, check.forever)",
        "cw.gather { function() cw.shield(60, check.forever) end }",
        "cw.group(function(g)\n"
        "  cw.spawn(function() g:start(cw.shield, 60, check.forever) end)\n"
        "  check.forever()\n"
        "end)",
    };
    for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++)
        simulate(is_stopped_at_the_limit, scripts[i]);
}

TEST(the_scripts_own_cancellations_do_not_start_the_clock) {
    simulate(script_task, "cw.timeout(1, function() assert(cw.shield(60, cw.sleep, 30)) end)\n"
                          "local task = cw.start(cw.shield, 60, cw.sleep, 30)\n"
                          "task:cancel()\n"
                          "assert(task:join())\n"
                          "check.equal(cw.now(), 60)");
}

static int cleans_up_in_time(void *source) {
    int scope_result;
    EQUAL(await_within(1000 * MS, source, &scope_result), CW_ECANCELED);
    EQUAL(cw_now() / MS, 1250);
    script("assert(cleaned)");
    return 0;
}

TEST(clean_up_within_the_limit_finishes_and_the_host_waits_no_longer) {
    simulate(cleans_up_in_time,
             "cw.with(function() cleaned = cw.shield(60, cw.sleep, 0.25) end, check.forever)");
}

TEST(a_shield_in_the_background_does_not_keep_the_loop_from_ending) {
    simulate(script_task, "cw.spawn(cw.shield, math.huge, cw.event().wait, cw.event())");
}

LUA_TEST(closing_the_state_ends_a_watched_shield) {
    OK(cw_lua_shield_limit_set(L, 500 * MS));
    script("cw.spawn(cw.shield, math.huge, check.forever) cw.pause() cw.pause()");
}
