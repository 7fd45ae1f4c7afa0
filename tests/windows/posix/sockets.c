/* The functions of sys/socket.h that Winsock lacks. */
#include <errno.h>
#include <sys/socket.h>

int socketpair(int family, int type, int protocol, int ends[2]) {
    (void)family, (void)protocol;
    return pipe2(ends, type & SOCK_NONBLOCK);
}

int fail_in_winsock(int error) {
    static const int codes[][2] = {{EACCES, WSAEACCES},         {ECONNABORTED, WSAECONNABORTED},
                                   {ECONNRESET, WSAECONNRESET}, {ECONNREFUSED, WSAECONNREFUSED},
                                   {EINVAL, WSAEINVAL},         {EHOSTUNREACH, WSAEHOSTUNREACH},
                                   {EMFILE, WSAEMFILE},         {ENETUNREACH, WSAENETUNREACH},
                                   {ENOBUFS, WSAENOBUFS},       {ETIMEDOUT, WSAETIMEDOUT}};
    for (size_t i = 0; i < ARRAYSIZE(codes); i++)
        if (codes[i][0] == error)
            return WSASetLastError(codes[i][1]), SOCKET_ERROR;
    return windows_lacks("code for that error");
}

void replace_winsock(const char *name, void (*replacement)(void)) {
    char *library = (char *)GetModuleHandleA("libcoweave.dll");
    IMAGE_NT_HEADERS *headers = (void *)(library + ((IMAGE_DOS_HEADER *)library)->e_lfanew);
    IMAGE_DATA_DIRECTORY table =
        headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT];
    FARPROC original = GetProcAddress(GetModuleHandleA("ws2_32.dll"), name);
    int count = 0;
    for (IMAGE_IMPORT_DESCRIPTOR *dll = (void *)(library + table.VirtualAddress); dll->Name; dll++)
        for (FARPROC *entry = (void *)(library + dll->FirstThunk); *entry; entry++)
            if (*entry == original &&
                VirtualProtect(entry, sizeof *entry, PAGE_READWRITE, &(DWORD){0}))
                *entry = (FARPROC)replacement, count++;
    if (count == 0)
        windows_lacks("import of that name in libcoweave.dll");
}
