/* The Lua module `coweave.tls`, for a host. Link `coweave-tls` as well as the bridge. */
#ifndef COWEAVE_LUA_TLS_H
#define COWEAVE_LUA_TLS_H

#include "lua.h"
#include "tls.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The module's loader, a lua_CFunction. Store it in `package.preload["coweave.tls"]`. */
static inline int cw_lua_tls_open(struct lua_State *L);

/* ---- The rest is private. */

/* The bridge does not link libcoweave-tls, and is handed its functions. */
struct cw__tls_functions {
    int (*config_create)(cw_tls_config **, const cw_tls_options *, char *, size_t);
    int (*config_destroy)(cw_tls_config *);
    int (*client)(cw_stream **, cw_stream *, const char *, const cw_tls_config *);
    int (*server)(cw_stream **, cw_stream *, const cw_tls_config *);
    int (*info_get)(const cw_stream *, cw_tls_info *);
};

int cw_lua_tls_open_with(struct lua_State *L, const struct cw__tls_functions *functions);

static inline int cw_lua_tls_open(struct lua_State *L) {
    static const struct cw__tls_functions functions = {cw_tls_config_create, cw_tls_config_destroy,
                                                       cw_tls_connect, cw_tls_accept,
                                                       cw_tls_info_get};
    return cw_lua_tls_open_with(L, &functions);
}

#ifdef __cplusplus
}
#endif

#endif
