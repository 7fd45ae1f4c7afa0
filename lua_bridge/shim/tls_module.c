/* coweave/tls.so, for a stock interpreter. It alone links libcoweave-tls. */
#include <coweave/lua_tls.h>

int luaopen_coweave_tls(struct lua_State *L) {
    return cw_lua_tls_open(L);
}
