/* The functions of unistd.h that work on descriptors. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

static HANDLE handle_of(int fd) {
    return fd >= 0 && fd <= 2 ? GetStdHandle(STD_INPUT_HANDLE - fd) : (HANDLE)(intptr_t)fd;
}

static int is_socket(int fd) {
    int type, size = sizeof type;
    return getsockopt((SOCKET)handle_of(fd), SOL_SOCKET, SO_TYPE, (char *)&type, &size) == 0;
}

static int fail(void) {
    DWORD error = GetLastError();
    errno = error == WSAEWOULDBLOCK ? EAGAIN : error == ERROR_INVALID_HANDLE ? EBADF : EIO;
    return -1;
}

int read(int fd, void *buffer, unsigned size) {
    DWORD count;
    if (is_socket(fd)) {
        int received = recv((SOCKET)handle_of(fd), buffer, (int)size, 0);
        return received < 0 ? fail() : received;
    }
    if (ReadFile(handle_of(fd), buffer, size, &count, NULL))
        return (int)count;
    return GetLastError() == ERROR_BROKEN_PIPE ? 0 : fail();
}

int write(int fd, const void *data, unsigned size) {
    DWORD count;
    if (is_socket(fd)) {
        int sent = send((SOCKET)handle_of(fd), data, (int)size, 0);
        return sent < 0 ? fail() : sent;
    }
    return WriteFile(handle_of(fd), data, size, &count, NULL) ? (int)count : fail();
}

int close(int fd) {
    if (is_socket(fd))
        return closesocket((SOCKET)handle_of(fd)) == 0 ? 0 : fail();
    return CloseHandle(handle_of(fd)) ? 0 : fail();
}

int dup(int fd) {
    HANDLE self = GetCurrentProcess(), copy;
    WSAPROTOCOL_INFOW info;
    if (is_socket(fd))
        return WSADuplicateSocketW((SOCKET)handle_of(fd), GetCurrentProcessId(), &info) == 0
                   ? (int)WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO,
                                     &info, 0, WSA_FLAG_OVERLAPPED)
                   : fail();
    return DuplicateHandle(self, handle_of(fd), self, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS)
               ? (int)(intptr_t)copy
               : fail();
}

/* It redirects the C library's stream, which redirects the process's. */
int dup2(int fd, int standard_stream) {
    int copy = _open_osfhandle(dup(fd), 0);
    return copy < 0 || _dup2(copy, standard_stream) || _close(copy) ? -1 : standard_stream;
}

int fileno(FILE *file) {
    return (int)_get_osfhandle(_fileno(file));
}

int fcntl(int fd, int command) {
    if (command != F_GETFD)
        return windows_lacks("fcntl");
    DWORD flags;
    if (!GetHandleInformation(handle_of(fd), &flags))
        return fail();
    return flags & HANDLE_FLAG_INHERIT ? 0 : FD_CLOEXEC;
}

int poll(struct pollfd *watch, int count, int milliseconds) {
    if (count != 1 || is_socket((int)watch->fd))
        return WSAPoll(watch, (ULONG)count, milliseconds);
    DWORD result = WaitForSingleObject(handle_of((int)watch->fd), (DWORD)milliseconds);
    watch->revents = result == WAIT_OBJECT_0 ? POLLIN : 0;
    return result == WAIT_FAILED ? fail() : result == WAIT_OBJECT_0;
}

char *mkdtemp(char *path) {
    char *digits = path + strlen(path) - strlen("XXXXXX");
    for (DWORD number = GetCurrentProcessId() * 4096;; number++) {
        sprintf(digits, "%06lx", number & 0xffffff);
        if (CreateDirectoryA(path, NULL))
            return path;
        if (GetLastError() != ERROR_ALREADY_EXISTS)
            return NULL;
    }
}

int pipe2(int ends[2], int flags) {
    struct sockaddr_in loopback = {.sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&loopback;
    int size = sizeof loopback;
    if (WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}) != 0)
        return fail();
    SOCKET listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = (int)socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, address, size) || listen(listener, 1) ||
        getsockname(listener, address, &size) || connect(ends[1], address, size) ||
        (ends[0] = (int)accept(listener, NULL, NULL)) < 0 || closesocket(listener))
        return fail();
    for (int i = 0; i < 2; i++)
        if (setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, (char *)&(int){1}, sizeof(int)) ||
            ioctlsocket(ends[i], FIONBIO, &(u_long){(flags & O_NONBLOCK) != 0}))
            return fail();
    return 0;
}

int pipe(int ends[2]) {
    return pipe2(ends, 0);
}

/* Handles are multiples of 4, and stay small while few are open. Wine cannot count them. */
int open_descriptors(void) {
    int count = 0;
    for (intptr_t handle = 4; handle < 8192; handle += 4)
        count += GetFileType((HANDLE)handle) != FILE_TYPE_UNKNOWN;
    return count;
}
