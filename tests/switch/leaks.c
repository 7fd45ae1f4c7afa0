/* Exits while the only pointer to a block is in the place that the argument names. */
#include <coweave.h>
#include <stdlib.h>
#include <string.h>

/* Its address is taken, so the sanitizer may move a local of this type to a fake stack. */
struct holder {
    void *volatile block;
};

__attribute__((noinline)) static void allocate(struct holder *holder) {
    holder->block = malloc(4321);
}

/* Clears the copies that `malloc` left below the stack pointer. */
__attribute__((noinline, no_sanitize("address"))) static void clear_stack(void) {
    volatile char below[32768];
    for (size_t i = 0; i < sizeof below; i++)
        below[i] = 0;
}

static void *quit(cw_coro *self, void *arg) {
    exit(self == arg);
}

static void *hold_and_yield(cw_coro *self, void *arg) {
    struct holder holder;
    allocate(&holder);
    clear_stack();
    cw_coro_yield(self, NULL, NULL);
    return arg;
}

static int run(cw_coro_fn body, void *arg, cw_coro **co) {
    return cw_coro_create(co, body, arg, NULL) < 0 ? -1 : cw_coro_resume(*co, NULL, NULL);
}

static void *hold_and_resume(cw_coro *self, void *arg) {
    struct holder holder;
    cw_coro *co;
    allocate(&holder);
    clear_stack();
    return run(quit, NULL, &co) ? self : arg;
}

static int fill_and_quit(void *holder) {
    allocate(holder);
    clear_stack();
    exit(0);
}

static int hold_and_wait(void *arg) {
    struct holder holder;
    return cw_spawn(NULL, fill_and_quit, &holder, NULL) || cw_sleep(CW_FOREVER) || arg;
}

int main(int argc, char **argv) {
    static cw_coro *co;
    const char *place = argc > 1 ? argv[1] : "";
    if (strcmp(place, "thread") == 0)
        hold_and_resume(NULL, NULL);
    if (strcmp(place, "resumer") == 0)
        run(hold_and_resume, NULL, &co);
    if (strcmp(place, "parked") == 0)
        cw_run(hold_and_wait, NULL);
    if (run(hold_and_yield, strcmp(place, "argument") ? NULL : malloc(8), &co) != CW_YIELDED)
        return 2;
    if (strcmp(place, "nowhere") == 0)
        cw_coro_destroy(co);
    clear_stack();
    return 0;
}
