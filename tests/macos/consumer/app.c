/* A user's program, as C and as C++. It calls each library that it is told of. */
#include <coweave.h>
#ifdef WITH_TLS
#include <coweave/tls.h>
#endif
#ifdef WITH_LUA
#include <coweave/lua.h>
#endif

static int main_task(void *host) {
    cw_stream *stream;
    int status = cw_tcp_connect(&stream, (const char *)host, 443);
#ifdef WITH_TLS
    if (status == 0)
        status = cw_tls_connect(&stream, stream, (const char *)host, NULL);
#endif
#ifdef WITH_LUA
    cw_lua_open(NULL);
#endif
#ifdef __cplusplus /* This brings a personality routine, and a Mach-O file has room for three. */
    try {
        throw status;
    } catch (int) {
    }
#endif
    return status;
}

int main(int count, char **arguments) {
    return count != 2 || cw_run(main_task, arguments[1]) != 0;
}
