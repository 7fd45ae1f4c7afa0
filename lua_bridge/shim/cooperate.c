/* Finds cw_cooperate if the process has it. The bridge does not link that library, because it
 * replaces functions of the C library, and only a program may choose that. Rust has no weak
 * references. */
#include <stddef.h>

typedef int cooperate_fn(int (*fn)(void *), void *arg);

#ifdef __ELF__
__attribute__((weak)) cooperate_fn cw_cooperate;
#else
#define cw_cooperate NULL
#endif

cooperate_fn *cwl_find_cooperate(void) {
    return cw_cooperate;
}
