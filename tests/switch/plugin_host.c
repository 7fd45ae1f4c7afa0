/* A C program that has switched already loads each C++ plug-in on another thread, and runs it. */
#include <coweave.h>
#include <dlfcn.h>
#include <pthread.h>

static void *nothing(cw_coro *self, void *arg) {
    return arg ? self : NULL;
}

static void *load(void *path) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static int switches(void) {
    cw_coro *co;
    return cw_coro_create(&co, nothing, NULL, NULL) == 0 &&
           cw_coro_resume(co, NULL, NULL) == CW_DONE && cw_coro_destroy(co) == 0;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        pthread_t loader;
        void *plugin = NULL;
        if (!switches() || pthread_create(&loader, NULL, load, argv[i]) ||
            pthread_join(loader, &plugin) || !plugin)
            return 2;
        int (*rethrows_its_own)(void) = (int (*)(void))dlsym(plugin, "rethrows_its_own");
        if (!rethrows_its_own() || dlclose(plugin))
            return 1;
    }
    return !switches();
}
