/* The functions of unistd.h that work on processes and threads. */
#include <windows.h>

#include <stdio.h>
#include <tlhelp32.h>
#include <unistd.h>

int windows_lacks(const char *function) {
    fprintf(stderr, "failed: Windows has no %s\n", function);
    _exit(1);
}

static int has_name(DWORD id, const char *name) {
    /* MinGW's import library may lack it. */
    HRESULT(WINAPI * describe)
    (HANDLE, wchar_t **) =
        (void *)GetProcAddress(GetModuleHandleA("kernelbase.dll"), "GetThreadDescription");
    HANDLE thread = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, id);
    wchar_t *description = NULL;
    char text[64] = "";
    if (thread && SUCCEEDED(describe(thread, &description)))
        snprintf(text, sizeof text, "%ls", description);
    LocalFree(description);
    CloseHandle(thread);
    return strncmp(text, name, strlen(name)) == 0;
}

int threads_named(const char *name) {
    HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 thread = {.dwSize = sizeof thread};
    int count = 0;
    for (BOOL more = Thread32First(snapshot, &thread); more; more = Thread32Next(snapshot, &thread))
        count += thread.th32OwnerProcessID == GetCurrentProcessId() &&
                 has_name(thread.th32ThreadID, name);
    CloseHandle(snapshot);
    return count;
}

/* Windows keeps threads of its own in a process, so this counts the first one and the library's. */
int own_threads(void) {
    return 1 + threads_named("coweave");
}

unsigned run_test_in_child(const char *name, int seconds) {
    wchar_t program[1024], command[512];
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    DWORD status = WAIT_TIMEOUT;
    /* The child inherits this, so a crash opens no dialog. */
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    CreateDirectoryA("/tmp", NULL); /* The tests' scratch folder, on the current drive. */
    _snwprintf(command, ARRAYSIZE(command), L"test %hs quietly", name);
    if (!GetModuleFileNameW(NULL, program, ARRAYSIZE(program)))
        return GetLastError();
    /* Rarely, Wine's loader dies in the new process, before any of the program has run. */
    for (int attempt = 1;; attempt++) {
        if (CreateProcessW(program, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child))
            break;
        DWORD error = GetLastError();
        fprintf(stderr, "%s could not be started: error %lu\n", name, error);
        if (error != ERROR_INTERNAL_ERROR || attempt == 3)
            return error;
    }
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
