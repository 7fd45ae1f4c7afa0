/* What sys/mman.h declares. */
#include <sys/mman.h>
#include <windows.h>

int mincore(void *address, size_t length, unsigned char *unused) {
    MEMORY_BASIC_INFORMATION region;
    (void)length, (void)unused;
    return VirtualQuery(address, &region, sizeof region) && region.State != MEM_FREE ? 0 : -1;
}
