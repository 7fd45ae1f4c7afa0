// Two coroutines each yield inside a catch block, and must then rethrow their own exception.
// It is a program with -DPROGRAM, and otherwise a plug-in.
#include <coweave.h>

static void *rethrow_later(cw_coro *self, void *own) {
    try {
        try {
            throw own;
        } catch (void *) {
            cw_coro_yield(self, nullptr, nullptr);
            throw;
        }
    } catch (void *caught) {
        return caught;
    }
}

extern "C" __attribute__((visibility("default"))) int rethrows_its_own(void) {
    cw_coro *co[2];
    for (cw_coro *&one : co)
        if (cw_coro_create(&one, rethrow_later, &one, nullptr) < 0 ||
            cw_coro_resume(one, nullptr, nullptr) != CW_YIELDED)
            return 0;
    for (cw_coro *&one : co) {
        void *caught = nullptr;
        if (cw_coro_resume(one, nullptr, &caught) != CW_DONE || caught != &one)
            return 0;
        cw_coro_destroy(one);
    }
    return 1;
}

#ifdef PROGRAM
int main() {
    return !rethrows_its_own();
}
#endif
