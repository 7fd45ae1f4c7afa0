/* Both sides of a switch keep their locals. ATTRIBUTE is put on the functions that switch. */
#include <coweave.h>

#ifndef ATTRIBUTE
#define ATTRIBUTE
#endif

static volatile long seed = 3;

/* More live values than there are registers, with `pass` in the middle of each turn. */
#define CHURN(pass)                                                                                \
    unsigned long a = seed, b = seed, c = seed, d = seed, e = seed, f = seed, g = seed, h = seed,  \
                  i = seed, j = seed, k = seed, l = seed, m = seed, n = seed, o = seed, p = seed;  \
    for (int turn = 0; turn < 50; turn++) {                                                        \
        a += p, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g;                            \
        pass;                                                                                      \
        i += h, j ^= i, k += j, l ^= k, m += l, n ^= m, o += n, p ^= o;                            \
    }                                                                                              \
    return a + b + c + d + e + f + g + h + i + j + k + l + m + n + o + p

static unsigned long alone(void) {
    CHURN((void)0);
}

ATTRIBUTE unsigned long yielding(cw_coro *self) {
    CHURN(cw_coro_yield(self, NULL, NULL));
}

ATTRIBUTE unsigned long resuming(cw_coro *co) {
    CHURN(cw_coro_resume(co, NULL, NULL));
}

static void *body(cw_coro *self, void *result) {
    *(unsigned long *)result = yielding(self);
    return NULL;
}

int main(void) {
    unsigned long inside = 0;
    cw_coro *co;
    if (cw_coro_create(&co, body, &inside, NULL) < 0)
        return 2;
    if (resuming(co) != alone() || (cw_coro_resume)(co, NULL, NULL) != CW_DONE)
        return 1;
    return cw_coro_destroy(co) || inside != alone();
}
