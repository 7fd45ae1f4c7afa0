/* The functions of unistd.h that work on processes and threads. */
#include <windows.h>

#include <stdio.h>
#include <tlhelp32.h>
#include <unistd.h>

int windows_lacks(const char *function) {
    fprintf(stderr, "failed: Windows has no %s\n", function);
    _exit(1);
}

static int count_threads(void) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 thread = {.dwSize = sizeof thread};
    int count = 0;
    for (BOOL more = Thread32First(snapshot, &thread); more; more = Thread32Next(snapshot, &thread))
        count += thread.th32OwnerProcessID == GetCurrentProcessId();
    CloseHandle(snapshot);
    return count;
}

/* Windows has threads of its own in a process. Those that exist at the first call do not count. */
int own_threads(void) {
    static int at_first;
    if (!at_first)
        at_first = count_threads();
    return count_threads() - at_first + 1;
}

unsigned run_test_in_child(const char *name, int seconds) {
    wchar_t program[1024], command[512];
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    DWORD status = WAIT_TIMEOUT;
    /* The child inherits this, so a crash opens no dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    _snwprintf(command, ARRAYSIZE(command), L"test %hs quietly", name);
    if (!GetModuleFileNameW(NULL, program, ARRAYSIZE(program)) ||
        !CreateProcessW(program, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child))
        return GetLastError();
    if (WaitForSingleObject(child.hProcess, (DWORD)seconds * 1000) == WAIT_OBJECT_0) {
        GetExitCodeProcess(child.hProcess, &status);
    } else {
        fprintf(stderr, "%s took more than %d s\n", name, seconds);
        TerminateProcess(child.hProcess, status);
    }
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    return status;
}
