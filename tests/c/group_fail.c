/* How a binding learns whether its failure is a group's first. */
#include "support.h"
#include <errno.h>

TASK_TEST(only_the_first_failure_is_taken_and_it_cancels_the_group) {
    cw_group *group = open_group(0, 0);
    EQUAL(cw_group_fail(group, 0), CW_EINVAL);
    EQUAL(cw_group_fail(NULL, -EIO), CW_EINVAL);
    CHECK(!cw_task_cancelled());
    EQUAL(cw_group_fail(group, -EIO), 1);
    CHECK(cw_task_cancelled());
    EQUAL(cw_group_fail(group, -EPIPE), 0);
    EQUAL(cw_group_join(group), -EIO);

    group = open_group(0, CW_ISOLATE);
    EQUAL(cw_group_fail(group, -EIO), 0);
    CHECK(!cw_task_cancelled());
    OK(cw_group_join(group));
}

TASK_TEST(a_parallel_group_does_the_same) {
    cw_loop_pool *pool;
    cw_parallel *group;
    OK(cw_loop_pool_create(&pool, 1));
    OK(cw_parallel_open(&group, pool, 0, 0));
    EQUAL(cw_parallel_fail(group, 0), CW_EINVAL);
    EQUAL(cw_parallel_fail(NULL, -EIO), CW_EINVAL);
    CHECK(!cw_task_cancelled());
    EQUAL(cw_parallel_fail(group, -EIO), 1);
    CHECK(cw_task_cancelled());
    EQUAL(cw_parallel_fail(group, -EPIPE), 0);
    EQUAL(cw_parallel_join(group), -EIO);

    OK(cw_parallel_open(&group, pool, 0, CW_ISOLATE));
    EQUAL(cw_parallel_fail(group, -EIO), 0);
    CHECK(!cw_task_cancelled());
    OK(cw_parallel_join(group));
    OK(cw_loop_pool_destroy(pool));
}
