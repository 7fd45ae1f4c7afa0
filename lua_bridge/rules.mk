# The Lua bridge. Its Rust code is the same for every Lua and is built once; only the C shim is
# compiled for each.

# 5.1, 5.3, 5.4, 5.5 or jit. LUA_CFLAGS may name that Lua's headers; otherwise pkg-config finds them, or
# else the embedded Lua supplies them.
LUA = 5.4
LUA_VERSIONS := 5.1 5.3 5.4 5.5 jit
ifeq ($(filter $(LUA),$(LUA_VERSIONS)),)
$(error LUA must be one of: $(LUA_VERSIONS))
endif
# In a cross build, the plain one would find the host's headers.
PKG_CONFIG ?= $(if $(RUST_TARGET),false,pkg-config)

LUA_SHIM := $(filter-out %module.c,$(wildcard lua_bridge/shim/*.c))
LUA_RUST = $(DIST)/libcoweave_lua.a
LUA_TOOL = $(CARGO) run --quiet --locked --target-dir $(CARGO_TARGET_DIR) --package coweave-lua-tools
LUA_EMBEDDED = $(BUILD)/lua/5.4/embedded

# For the C programs of this repository, which depend on $(BUILD)/lua-host.stamp.
LUA_HOST_CFLAGS = -Iinclude -I$(LUA_EMBEDDED)/include
LUA_HOST_LIBS = $(BUILD)/lib/libcoweave-lua5.4.a $(LUA_EMBEDDED)/lib/liblua5.4.a $(STATIC) \
	$(SYSTEM_LIBS)

lua_products = $(BUILD)/lib/libcoweave-lua$(1).a $(BUILD)/lib/libcoweave-lua$(1).$(SO) \
	$(BUILD)/lib/lua/$(1)/coweave.so

.PHONY: lua-rock install-lua-rock lua-bindings lint-lua
.PRECIOUS: $(BUILD)/lua/%/embedded/built $(BUILD)/lua/%/cflags $(BUILD)/lua/%/shim.o \
	$(BUILD)/lua/%/bridge.o $(BUILD)/lib/libcoweave-lua%.a $(BUILD)/lib/libcoweave-lua%.$(SO)

all: $(call lua_products,$(LUA))

$(BUILD)/lua-host.stamp: $(BUILD)/lib/libcoweave-lua5.4.a $(LUA_EMBEDDED)/built $(STATIC) $(HEADERS)
	touch $@

$(BUILD)/lua/%/embedded/built:
	MAKEFLAGS= $(LUA_TOOL) --features build-lua --bin build-lua -- $* \
		"$(or $(RUST_TARGET),$$($(CARGO) -vV | sed -n 's/^host: //p'))" "$(abspath $(@D))" >/dev/null
	touch $@

# Rewritten only when the flags change. The tests link the embedded 5.4 and 5.5 as well, so if one is
# to supply the headers it comes first, lest two makes build it at once.
lua_embedded_first = $(if $(LUA_CFLAGS)$(shell $(PKG_CONFIG) --modversion lua$(1) 2>/dev/null),,| \
	$(BUILD)/lua/$(1)/embedded/built)
$(BUILD)/lua/5.4/cflags: $(call lua_embedded_first,5.4)
$(BUILD)/lua/5.5/cflags: $(call lua_embedded_first,5.5)
$(BUILD)/lua/%/cflags: FORCE
	@mkdir -p $(@D)
	@flags='$(if $(filter $*,$(LUA) rock),$(LUA_CFLAGS))'; \
	[ -n "$$flags" ] || flags=$$($(PKG_CONFIG) --cflags lua$* 2>/dev/null) || { \
		$(MAKE) -s $(@D)/embedded/built && flags=-I$(@D)/embedded/include; } || exit; \
	[ -f $@ ] && [ "$$flags" = "$$(cat $@)" ] || echo "$$flags" >$@

$(BUILD)/lua/%/shim.o: $(LUA_SHIM) $(wildcard lua_bridge/shim/*.h) $(BUILD)/lua/%/cflags
	$(COMPILE_TOGETHER) $$(cat $(@D)/cflags) $(LUA_SHIM) -o $@

$(LUA_RUST): $(ASK_CARGO)
	@$(CARGO) rustc --quiet --locked --target-dir $(CARGO_TARGET_DIR) --package coweave-lua --lib \
		$(CARGO_FOR) --profile dist --no-default-features --crate-type staticlib $(RUSTC_ARGUMENTS)

$(BUILD)/lua/%/bridge.o: $(BUILD)/lua/%/shim.o $(LUA_RUST) $(SEAL)
	$(LINK_TOGETHER) $< $(LUA_RUST) -o $@.whole
	$(SEAL) $@.whole $@ 'cw_lua_*' && rm $@.whole

$(BUILD)/lib/libcoweave-lua%.a: $(BUILD)/lua/%/bridge.o
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $<

# Lua's symbols stay undefined: the program supplies them.
$(BUILD)/lib/libcoweave-lua%.$(SO): $(BUILD)/lua/%/bridge.o $(SHARED)
	$(call link_library,$(ALLOW_UNDEFINED) $(call run_path) $< -L$(@D) -lcoweave)

$(BUILD)/lib/lua/%/coweave.so: lua_bridge/shim/module.c $(BUILD)/lib/libcoweave-lua%.$(SO)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fPIC -Iinclude $(MODULE_FLAGS) $(call run_path,/../..) $< \
		-L$(BUILD)/lib -lcoweave-lua$* -o $@

lua_tls_module = $(BUILD)/lib/lua/$(1)/coweave/tls.so
all: $(call lua_tls_module,$(LUA))
$(call lua_tls_module,%): lua_bridge/shim/tls_module.c include/coweave/lua_tls.h \
		$(BUILD)/lib/libcoweave-lua%.$(SO) $(TLS_SHARED)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -fPIC -Iinclude $(MODULE_FLAGS) $(call run_path,/../../..) $< \
		-L$(BUILD)/lib -lcoweave-lua$* -lcoweave-tls -o $@

# The rock is one file, which carries the bridge and the core, and TLS unless COWEAVE_TLS is `no`.
LUA_ROCK_TLS := $(if $(filter no,$(COWEAVE_TLS)),,lua_bridge/shim/tls_module.c $(BUILD)/tls.o)
LUA_ROCK = $(BUILD)/lua/rock/coweave$(if $(LUA_ROCK_TLS),-tls).so
lua-rock: $(LUA_ROCK)
$(LUA_ROCK): lua_bridge/shim/module.c $(LUA_ROCK_TLS) $(BUILD)/lua/rock/bridge.o $(BUILD)/coweave.o
	$(CC) $(CFLAGS) -fPIC -Iinclude $(MODULE_FLAGS) $(call export_only,luaopen_coweave*,$(@D)/exports) \
		$^ $(SYSTEM_LIBS) $(if $(LUA_ROCK_TLS),$(TLS_SYSTEM_LIBS)) -o $@
install-lua-rock: $(LUA_ROCK)
	$(call install_file,755,$<,$(ROCK_LIBDIR)/coweave.so)

# These need libclang.
LUA_BIND = $(LUA_TOOL) --features bind --bin bind --
lua-bindings: $(BUILD)/lua/5.4/cflags
	$(LUA_BIND) core >$(BUILD)/lua/core.rs
	$(LUA_BIND) lua $$(cat $<) >$(BUILD)/lua/lua.rs
	mv $(BUILD)/lua/core.rs $(BUILD)/lua/lua.rs lua_bridge/src/sys

lint: lint-lua
lint-lua: $(LUA_VERSIONS:%=$(BUILD)/lua/%/cflags)
	for flags in $^; do $(CC) -O2 $(WARNINGS) -r -nostdlib -Iinclude $$(cat $$flags) \
		-include coweave/lua.h lua_bridge/shim/*.c -o $(BUILD)/lua/lint.o || exit; done
	$(CARGO) clippy --locked --package coweave-lua --all-targets --features tls -- -D warnings
	$(CARGO) clippy --locked --package coweave-lua --no-default-features -- -D warnings
	$(CARGO) clippy --locked --package coweave-lua-tools --all-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc --locked --package coweave-lua --no-deps
	git ls-files '*.lua' '*.rockspec' .luacheckrc | xargs luacheck --quiet --no-color
