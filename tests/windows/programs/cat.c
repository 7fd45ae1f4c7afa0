/* Stands in for Unix's program of this name, with the C library's ordinary blocking calls. */
#include <fcntl.h>
#include <io.h>

int main(void) {
    char bytes[4096];
    int count;
    _setmode(0, _O_BINARY);
    _setmode(1, _O_BINARY);
    while ((count = _read(0, bytes, sizeof bytes)) > 0)
        if (_write(1, bytes, (unsigned)count) != count)
            return 2;
    return count < 0;
}
