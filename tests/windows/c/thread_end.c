/* Threads that end with coroutines alive, on Windows. */
#include "../../c/support.h"
#include <windows.h>

static cw_coro *left, *other;

static void *wait_to_be_destroyed(cw_coro *self, void *arg) {
    EQUAL(cw_coro_yield(self, NULL, NULL), CW_ECANCELED);
    note('d');
    return arg;
}

static DWORD WINAPI leave_a_coroutine(void *arg) {
    OK(cw_coro_create(&left, wait_to_be_destroyed, arg, NULL));
    EQUAL(cw_coro_resume(left, NULL, NULL), CW_YIELDED);
    OK(cw_coro_create(&other, wait_to_be_destroyed, arg, NULL));
    OK(cw_coro_destroy(other));
    return 0;
}

/* A thread of the system's own kind, of which no other library knows. */
static void in_thread(LPTHREAD_START_ROUTINE run) {
    HANDLE thread = CreateThread(NULL, 0, run, NULL, 0, NULL);
    CHECK(thread);
    EQUAL(WaitForSingleObject(thread, INFINITE), WAIT_OBJECT_0);
    CHECK(CloseHandle(thread));
}

static int is_reserved(const void *address) {
    MEMORY_BASIC_INFORMATION region;
    CHECK(VirtualQuery(address, &region, sizeof region));
    return region.State != MEM_FREE;
}

static DWORD WINAPI be_refused(void *arg) {
    EQUAL(cw_coro_resume(left, arg, NULL), CW_ETHREAD);
    return 0;
}

TEST(no_later_thread_passes_for_one_that_left_a_coroutine_behind) {
    in_thread(leave_a_coroutine);
    for (int i = 0; i < 20; i++)
        in_thread(be_refused);
    CHECK(is_reserved(left) && !is_reserved(other));
}

static DWORD doomed_thread;
static void (*last_code)(void);

/* It comes after the library's callbacks, as the destructor of a program's thread-local comes after
 * those of a DLL. */
static void NTAPI destroy_late(void *module, DWORD reason, void *unused) {
    if (reason == DLL_THREAD_DETACH && GetCurrentThreadId() == doomed_thread)
        last_code();
    (void)module, (void)unused;
}
__attribute__((section(".CRT$XLYZ"), used)) static PIMAGE_TLS_CALLBACK late_callback = destroy_late;

static void destroy_the_coroutine(void) {
    OK(cw_coro_destroy(left));
}

static DWORD WINAPI leave_it_to_the_callback(void *arg) {
    last_code = destroy_the_coroutine;
    doomed_thread = GetCurrentThreadId();
    return leave_a_coroutine(arg);
}

static DWORD WINAPI do_nothing(void *arg) {
    return arg != NULL;
}

TEST(the_last_code_of_a_thread_may_destroy_its_coroutines_and_their_stacks_go_back) {
    in_thread(leave_it_to_the_callback);
    doomed_thread = 0;
    HAPPENED("d");
    in_thread(do_nothing);
    CHECK(!is_reserved(left) && !is_reserved(other));
}

static cw_loop *loop;
static cw_chan *channel;

static int receive_in_vain(void *arg) {
    EQUAL(cw_chan_recv(channel, &(int){0}), CW_ECANCELED);
    note('c');
    return arg != NULL;
}

static void destroy_the_loop(void) {
    OK(cw_loop_destroy(loop));
    OK(cw_chan_destroy(channel));
    note('l');
}

static DWORD WINAPI leave_a_loop(void *arg) {
    last_code = destroy_the_loop;
    doomed_thread = GetCurrentThreadId();
    OK(cw_loop_create(&loop));
    channel = int_channel(0);
    OK(cw_spawn(NULL, receive_in_vain, arg, NULL));
    EQUAL(cw_loop_step(loop), 1);
    return 0;
}

TEST(it_may_destroy_its_loop_and_its_handles_too) {
    in_thread(leave_a_loop);
    HAPPENED("cl");
}

static DWORD WINAPI leave_an_embedded_loop(void *arg) {
    leave_a_loop(arg);
    CHECK(cw_loop_fd(loop) > 0);
    return 0;
}

TEST(it_may_destroy_a_loop_whose_event_was_asked_for) {
    in_thread(leave_an_embedded_loop);
    HAPPENED("cl");
}
