#include "support.h"

static char heard[256];

static void note_switch(void *letters, uint64_t task, int kind) {
    size_t length = strlen(heard);
    CHECK(cw_task_id() == 0 && cw_pause() == CW_ENOTASK && length + 2 < sizeof heard);
    heard[length] = ((const char *)letters)[kind];
    heard[length + 1] = (char)('0' + task);
}

static int pause_once(void *unused) {
    (void)unused;
    return cw_pause();
}

static int yield_once(void *steps) {
    return ++*(int *)steps == 1 ? CW_PT_YIELDED : 0;
}

static int one_of_each(void *unused) {
    int steps = 0;
    cw_group *group = open_group(0, 0);
    OK(cw_spawn(group, pause_once, unused, NULL));
    OK(cw_spawn_pt(group, yield_once, &steps));
    return cw_group_join(group);
}

TEST(each_turn_of_each_kind_of_task_is_told) {
    OK(cw_switch_hook_add(note_switch, "<>."));
    OK(cw_run(one_of_each, NULL));
    CHECK(strcmp(heard, "<1>1<2>2<3>3<2.2<3.3<1.1") == 0);
}

TEST(hooks_nest_in_the_order_added_and_go_on_under_a_trace) {
    OK(cw_switch_hook_add(note_switch, "<>."));
    OK(cw_switch_hook_add(note_switch, "()!"));
    OK(cw_trace_start(8));
    OK(cw_run(pause_once, NULL));
    CHECK(strcmp(heard, "<1(1)1>1<1(1!1.1") == 0);
}

TASK_TEST(a_hook_that_would_miss_the_callers_loop_is_refused) {
    EQUAL(cw_switch_hook_add(note_switch, "<>."), CW_ESTATE);
    OK(cw_pause());
    CHECK(heard[0] == 0);
}
