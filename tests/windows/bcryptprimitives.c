/* Rust's standard library takes its random numbers from this DLL, which Windows has and Wine 8
 * lacks. Only the tests' Wine prefix gets it. */
#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T length) {
    return length <= ULONG_MAX && RtlGenRandom(bytes, (ULONG)length);
}
