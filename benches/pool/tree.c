/* usage: tree LOOPS
 * A tree of 1,111,111 stackful tasks, ten children to each, that sums the numbers of its leaves
 * ("skynet"). It runs on a pool of that many loops, or with 0 on a plain loop.
 */
#include "../c/bench.h"

enum { LEAVES = 1000000, CHILDREN = 10 };

struct node {
    uint64_t first, leaves, sum;
};

static cw_loop_pool *pool;

static int visit(void *arg);

static void run_on_pool(struct node *nodes, int count) {
    cw_parallel *group;
    check(cw_parallel_open(&group, pool, 0, 0) == 0);
    for (int i = 0; i < count; i++)
        check(cw_parallel_spawn(group, CW_ANY_LOOP, visit, &nodes[i], NULL) == 0);
    check(cw_parallel_join(group) == 0);
}

static void run_on_this_loop(struct node *nodes, int count) {
    cw_group *group;
    check(cw_group_open(&group, 0, 0) == 0);
    for (int i = 0; i < count; i++)
        check(cw_spawn(group, visit, &nodes[i], NULL) == 0);
    check(cw_group_join(group) == 0);
}

static void (*run)(struct node *, int) = run_on_this_loop;

static int visit(void *arg) {
    struct node *node = arg, children[CHILDREN];
    if (node->leaves == 1) {
        node->sum = node->first;
        return 0;
    }
    uint64_t each = node->leaves / CHILDREN;
    for (int i = 0; i < CHILDREN; i++)
        children[i] = (struct node){node->first + i * each, each, 0};
    run(children, CHILDREN);
    for (int i = 0; i < CHILDREN; i++)
        node->sum += children[i].sum;
    return 0;
}

static int main_task(void *root) {
    run(root, 1);
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: tree LOOPS\n", stderr);
        return 2;
    }
    size_t loops = strtoul(argv[1], NULL, 10);
    if (loops > 0) {
        check(cw_loop_pool_create(&pool, loops) == 0);
        run = run_on_pool;
    }
    struct node root = {0, LEAVES, 0};
    check(cw_run(main_task, &root) == 0);
    check(!pool || cw_loop_pool_destroy(pool) == 0);
    printf("%llu\n", (unsigned long long)root.sum);
    return 0;
}
