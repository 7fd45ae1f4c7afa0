/* The console: its keyboard and screen as streams, and Ctrl-C and Ctrl-Break as signals. */
#include "../../c/streams.h"
#include <windows.h>

/* Moves the test to a console that has no window and no other process. */
static void enter_own_console(void) {
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION owner;
    wchar_t command[] = L"helper sleep";
    CHECK(CreateProcessW(NULL, command, NULL, NULL, FALSE, CREATE_NO_WINDOW, NULL, NULL, &startup,
                         &owner));
    FreeConsole();
    while (!AttachConsole(owner.dwProcessId))
        EQUAL(WaitForSingleObject(owner.hProcess, 10), WAIT_TIMEOUT);
    CHECK(TerminateProcess(owner.hProcess, 0));
    WaitForSingleObject(owner.hProcess, INFINITE);
    CHECK(SetConsoleCtrlHandler(NULL, FALSE)); /* A test runner may have had Ctrl-C ignored. */
}

static HANDLE open_console(const char *side) {
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE;
    return CreateFileA(side, GENERIC_READ | GENERIC_WRITE, sharing, NULL, OPEN_EXISTING, 0, NULL);
}

static void type(const wchar_t *text) {
    HANDLE keyboard = open_console("CONIN$");
    for (; *text; text++) {
        INPUT_RECORD key = {
            KEY_EVENT,
            .Event.KeyEvent = {.bKeyDown = TRUE, .wRepeatCount = 1, .uChar.UnicodeChar = *text}};
        key.Event.KeyEvent.wVirtualKeyCode = *text == '\r' ? VK_RETURN : 0;
        CHECK(WriteConsoleInputW(keyboard, &key, 1, &(DWORD){0}));
    }
    CloseHandle(keyboard);
}

WAIT_TEST(typed_lines_come_as_utf8_and_a_cancelled_read_loses_none) {
    cw_stream *keyboard;
    enter_own_console();
    OK(cw_stream_adopt(&keyboard, (int)(intptr_t)open_console("CONIN$")));
    type(L"caf\u00e9 ");
    cancel_parked(&(waiter){.wait = wait_for_line, .pointer = keyboard});
    type(L"\u4e16\rnext\r");
    OK(run_waiter((waiter){.wait = wait_for_line, .pointer = keyboard}));
    OK(strcmp(last_line, "caf\u00e9 \u4e16"));
    NEXT_LINE(keyboard, "next");
    TIMES_OUT(cw_read(keyboard, (char[8]){0}, 8, NULL));
    OK(cw_stream_close(keyboard));
}

TASK_TEST(a_line_that_is_typed_after_a_close_goes_to_the_next_stream) {
    cw_stream *keyboard;
    enter_own_console();
    OK(cw_stream_adopt(&keyboard, (int)(intptr_t)open_console("CONIN$")));
    type(L"be");
    TIMES_OUT(cw_read(keyboard, (char[8]){0}, 8, NULL));
    HANDLE input = open_console("CONIN$");
    for (DWORD left = 1; left > 0; OK(cw_sleep(MILLISECOND))) /* Until the read has the keys. */
        CHECK(GetNumberOfConsoleInputEvents(input, &left));
    OK(cw_stream_close(keyboard));
    type(L"gun\r");
    OK(cw_stream_adopt(&keyboard, (int)(intptr_t)input));
    NEXT_LINE(keyboard, "begun");
    OK(cw_stream_close(keyboard));
}

TASK_TEST(ctrl_z_at_the_start_of_a_line_is_the_end) {
    cw_stream *keyboard;
    enter_own_console();
    OK(cw_stream_adopt(&keyboard, (int)(intptr_t)open_console("CONIN$")));
    type(L"\x1a\r");
    AT_END(keyboard);
    OK(cw_stream_close(keyboard));
}

TASK_TEST(the_screen_shows_utf8_even_if_a_character_is_split_between_writes) {
    cw_stream *screen;
    wchar_t shown[6] = L"";
    enter_own_console();
    HANDLE handle = open_console("CONOUT$");
    CHECK(SetConsoleCursorPosition(handle, (COORD){0, 0}));
    OK(cw_stream_adopt(&screen, (int)(intptr_t)handle));
    send_text(screen, "caf\xc3");
    send_text(screen, "\xa9!");
    CHECK(ReadConsoleOutputCharacterW(handle, shown, 5, (COORD){0, 0}, &(DWORD){0}));
    OK(wcscmp(shown, L"caf\u00e9!"));
    OK(cw_stream_close(screen));
}

static int press(void *event) {
    CHECK(GenerateConsoleCtrlEvent(*(DWORD *)event, 0));
    return 0;
}

static volatile sig_atomic_t hosts_count;

static void hosts_handler(int number) {
    (void)number;
    hosts_count++;
}

static void check_key(DWORD event, int expected) {
    cw_signals *signals;
    enter_own_console();
    signal(expected, hosts_handler);
    OK(cw_signals_open(&signals, (int[]){SIGINT, SIGBREAK}, 2));
    for (int i = 0, number; i < 3; i++) {
        OK(cw_spawn(NULL, press, &event, NULL));
        OK(cw_signals_wait(signals, &number));
        EQUAL(number, expected);
    }
    OK(cw_signals_close(signals));
    EQUAL(hosts_count, 0);
    press(&event);
    while (!hosts_count)
        OK(cw_sleep(MILLISECOND));
}

TASK_TEST(ctrl_c_wakes_a_task_and_afterwards_is_the_hosts_again) {
    check_key(CTRL_C_EVENT, SIGINT);
}

TASK_TEST(ctrl_break_wakes_a_task_and_afterwards_is_the_hosts_again) {
    check_key(CTRL_BREAK_EVENT, SIGBREAK);
}

TASK_TEST(ctrl_break_can_be_sent_to_a_child_that_has_its_own_group) {
    cw_process *child;
    cw_stream *output;
    int code, number;
    enter_own_console();
    cw_process_options options = {.output = {.mode = CW_STDIO_PIPE, .stream = &output},
                                  .flags = CW_PROCESS_OWN_GROUP};
    OK(cw_process_spawn(&child, (const char *[]){"helper", "sleep", NULL}, &options));
    NEXT_LINE(output, "asleep");
    OK(cw_process_kill(child, SIGBREAK));
    AT_END(output);
    OK(cw_process_wait(child, &code, &number));
    CHECK(number == SIGBREAK && code == 128 + SIGBREAK);
    OK(cw_process_close(child) | cw_stream_close(output));
}
