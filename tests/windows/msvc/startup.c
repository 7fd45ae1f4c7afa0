/* What Microsoft's start-up library would supply, which comes only with its compiler. */
typedef void (*tls_callback)(void *, unsigned long, void *);

int main(int, char **);
__declspec(dllimport) void ExitProcess(unsigned);

void mainCRTStartup(void) {
    ExitProcess((unsigned)main(0, 0));
}

int _fltused;
void *type_info_methods __asm__("??_7type_info@@6B@");

/* The linker sorts the parts of a section by their names, so these enclose the program's own. */
__attribute__((section(".tls"))) char tls_start;
__attribute__((section(".tls$ZZZ"))) char tls_end;
__attribute__((section(".CRT$XLA"))) const tls_callback before_callbacks = 0;
__attribute__((section(".CRT$XLZ"))) const tls_callback after_callbacks = 0;
unsigned _tls_index;

const struct {
    const void *start, *end, *index, *callbacks;
    unsigned zeros, flags;
} _tls_used = {&tls_start, &tls_end, &_tls_index, &before_callbacks + 1, 0, 0};
