/* The child of the tests that on Unix would use a shell. It prints UTF-8.
 *
 * usage: helper echo WORD...        prints each word on a line
 *        helper describe NAME...    prints its id, its directory and those variables, as errors
 *        helper exit                exits with the number that it reads
 *        helper sleep               prints "asleep", and never ends
 *        helper orphan              starts "helper sleep", and exits
 *        helper ctrl-c              sends that to every process on its console
 *        helper console COMMAND...  runs the command on a new console, with the same streams */
#include <windows.h>

#include <direct.h>
#include <fcntl.h>
#include <io.h>
#include <stdio.h>

static void print(FILE *stream, const wchar_t *text) {
    char bytes[4096];
    WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, sizeof bytes, NULL, NULL);
    fprintf(stream, "%s\n", bytes);
    fflush(stream);
}

static HANDLE start(wchar_t *command, DWORD flags) {
    STARTUPINFOW startup = {.cb = sizeof startup,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                            .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                            .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION child;
    if (!CreateProcessW(NULL, command, NULL, NULL, TRUE, flags, NULL, NULL, &startup, &child))
        exit(99);
    return child.hProcess;
}

static BOOL WINAPI ignore(DWORD event) {
    (void)event;
    return TRUE;
}

static int run_on_new_console(void) {
    DWORD status = 99;
    SetConsoleCtrlHandler(NULL, FALSE); /* A test runner may have had Ctrl-C ignored. */
    HANDLE child = start(wcsstr(GetCommandLineW(), L" console ") + 9, CREATE_NO_WINDOW);
    WaitForSingleObject(child, INFINITE);
    GetExitCodeProcess(child, &status);
    return (int)status;
}

int wmain(int count, wchar_t **words) {
    const wchar_t *job = count > 1 ? words[1] : L"";
    wchar_t text[1024] = L"helper sleep";
    int code = 99;
    _setmode(1, _O_BINARY);
    _setmode(2, _O_BINARY);
    if (wcscmp(job, L"echo") == 0) {
        for (int i = 2; i < count; i++)
            print(stdout, words[i]);
        return 0;
    } else if (wcscmp(job, L"describe") == 0) {
        fprintf(stderr, "%lu\n", GetCurrentProcessId());
        print(stderr, _wgetcwd(text, ARRAYSIZE(text)));
        for (int i = 2; i < count; i++)
            print(stderr, _wgetenv(words[i]) ? _wgetenv(words[i]) : L"unset");
        return 0;
    } else if (wcscmp(job, L"exit") == 0) {
        return scanf("%d", &code) == 1 ? code : 98;
    } else if (wcscmp(job, L"sleep") == 0) {
        print(stdout, L"asleep");
        Sleep(INFINITE);
    } else if (wcscmp(job, L"orphan") == 0) {
        return !start(text, 0);
    } else if (wcscmp(job, L"ctrl-c") == 0) {
        return !SetConsoleCtrlHandler(ignore, TRUE) || !GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0);
    } else if (wcscmp(job, L"console") == 0) {
        return run_on_new_console();
    }
    return code;
}
