# `make test` uses the embedded Lua 5.4. `make test-all` repeats the tests on each of the system's
# Luas; `make test-lua-jit`, for instance, on one.

LUA_SUITE := $(sort $(wildcard tests/lua/suite/*.lua))
LUA_HOSTS := await budget channel descriptors frames inspect lifetime limits reports soak
LUA_TESTS = $(BUILD)/tests/lua
LUA_TEST_HEADERS := tests/lua/host.h tests/c/check.h
LUA_PAGES := $(wildcard README.md docs/*.md docs/*/*.md)

.PHONY: test-lua test-lua-rock test-lua-features test-lua-rust test-lua-bindings

$(LUA_TESTS)/embedded/%: tests/lua/%.c $(LUA_TEST_HEADERS) $(BUILD)/lua-host.stamp
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(WARNINGS) $(LUA_HOST_CFLAGS) $< $(LUA_HOST_LIBS) -o $@

test: test-lua
test-lua: $(addprefix $(LUA_TESTS)/embedded/,interpreter $(LUA_HOSTS))
	$(RUN) $< tests/lua/main.lua $(LUA_SUITE)
	for host in $(LUA_HOSTS); do $(RUN) $(LUA_TESTS)/embedded/$$host || exit; done
	$< tests/lua/examples.lua $(<D) '$< @' '$(CC) $(WARNINGS) $(LUA_HOST_CFLAGS) @ $(LUA_HOST_LIBS)' \
		$(LUA_PAGES)

.PHONY: test-lua-layers
test: test-lua-layers
test-lua-layers:
	tests/lua/layers

test: test-lua-rust
test-lua-rust:
	$(CARGO) test --locked --package coweave-lua

# Debian 12 has no Lua 5.5. So the embedded one gets what a system's has: a shared library, an
# interpreter and a pkg-config file. A command for a version starts with $(call use_lua,VERSION),
# and depends on $(call lua_needs,VERSION).
LUA_55 = $(abspath $(BUILD))/lua/5.5/system
LUA_55_CFLAGS = -I$(abspath $(BUILD))/lua/5.5/embedded/include
LUA_55_LIBS = -L$(LUA_55) -Wl,-rpath,$(LUA_55) -llua5.5
lua_needs = $(if $(filter 5.5,$(1)),$(BUILD)/lua/5.5/system/lua5.5)
use_lua = $(if $(filter 5.5,$(1)),export PATH="$(LUA_55):$(PATH)" PKG_CONFIG_PATH=$(LUA_55);)
$(BUILD)/lua/5.5/system/lua5.5: tests/lua/stock.c $(BUILD)/lua/5.5/embedded/built
	@mkdir -p $(@D)
	$(CC) -shared -Wl,--whole-archive $(BUILD)/lua/5.5/embedded/lib/liblua5.5.a \
		-Wl,--no-whole-archive $(SYSTEM_LIBS) -o $(@D)/liblua5.5.so
	printf '%s\n' 'Name: Lua' 'Description: Lua' 'Version: 5.5' 'Cflags: $(LUA_55_CFLAGS)' \
		'Libs: $(LUA_55_LIBS)' >$(@D)/lua5.5.pc
	$(CC) $(CFLAGS) $(WARNINGS) $(LUA_55_CFLAGS) $< $(LUA_55_LIBS) -o $@

define test_lua_version
$(LUA_TESTS)/$(1)/%: tests/lua/%.c $(LUA_TEST_HEADERS) $(BUILD)/lib/libcoweave-lua$(1).a $(STATIC) \
		$(call lua_needs,$(1))
	@mkdir -p $$(@D)
	$(call use_lua,$(1)) $(CC) $(CFLAGS) $(WARNINGS) -Iinclude $$< $$(filter %.a,$$^) \
		$$$$(pkg-config --cflags --libs lua$(1)) $(SYSTEM_LIBS) -o $$@

.PHONY: test-lua-$(1)
test-all: test-lua-$(1)
test-lua-$(1): export LUA_CPATH = $(BUILD)/lib/lua/$(1)/?.so
test-lua-$(1): $(addprefix $(LUA_TESTS)/$(1)/,$(LUA_HOSTS)) $(call lua_products,$(1))
	$(call use_lua,$(1)) ulimit -n 4096 && lua$(1) tests/lua/main.lua $(LUA_SUITE) tests/lua/peers.lua \
		tests/lua/spawn_failures.lua tests/lua/ctrl_c.lua tests/lua/thread_reuse.lua
	for host in $(LUA_HOSTS); do $(LUA_TESTS)/$(1)/$$$$host || exit; done
	$(call use_lua,$(1)) lua$(1) tests/lua/examples.lua $(LUA_TESTS)/$(1) 'lua$(1) @' \
		"$(CC) $(WARNINGS) -Iinclude @ $(BUILD)/lib/libcoweave-lua$(1).a $(STATIC) \
		$$$$(pkg-config --cflags --libs lua$(1)) $(SYSTEM_LIBS)" $(LUA_PAGES)
	rm -rf $(LUA_TESTS)/$(1)/prefix
	$$(MAKE) -s install-lua LUA=$(1) PREFIX=$(LUA_TESTS)/$(1)/prefix
	$(call use_lua,$(1)) tests/lua/installed $(1) $(abspath $(LUA_TESTS)/$(1)/prefix)

.PHONY: test-lua-valgrind-$(1)
test-lua-valgrind-$(1): $(addprefix $(LUA_TESTS)/$(1)/,interpreter await channel inspect lifetime limits reports)
	$$(VALGRIND) $$< tests/lua/main.lua $(LUA_SUITE)
	$$(VALGRIND) $(LUA_TESTS)/$(1)/await
	$$(VALGRIND) $(LUA_TESTS)/$(1)/channel
	$$(VALGRIND) $(LUA_TESTS)/$(1)/inspect
	$$(VALGRIND) $(LUA_TESTS)/$(1)/lifetime
	$$(VALGRIND) $(LUA_TESTS)/$(1)/limits
	$$(VALGRIND) $(LUA_TESTS)/$(1)/reports
endef
$(foreach version,$(LUA_VERSIONS),$(eval $(call test_lua_version,$(version))))

test-all: test-lua-valgrind-5.4
test-extra: $(addprefix test-lua-valgrind-,$(filter-out 5.4,$(LUA_VERSIONS)))

# Up to 5.4.2, Lua closes variables and resets coroutines differently. The library is the one that
# is built for every 5.4.
LUA_FIRST = $(BUILD)/lua/5.4.0
$(LUA_FIRST)/built:
	MAKEFLAGS= $(LUA_TOOL) --features build-first-lua54 --bin build-first-lua54 -- \
		"$$($(CARGO) -vV | sed -n 's/^host: //p')" "$(abspath $(@D))" >/dev/null
	touch $@

$(LUA_TESTS)/5.4.0/%: tests/lua/%.c $(LUA_TEST_HEADERS) $(LUA_FIRST)/built \
		$(BUILD)/lib/libcoweave-lua5.4.a $(STATIC)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(WARNINGS) -Iinclude -I$(LUA_FIRST)/include $< $(filter %.a,$^) \
		$(LUA_FIRST)/lib/liblua5.4.a $(SYSTEM_LIBS) -o $@

.PHONY: test-lua-5.4.0
test-all: test-lua-5.4.0
test-lua-5.4.0: $(addprefix $(LUA_TESTS)/5.4.0/,interpreter await reports)
	$< tests/lua/main.lua $(LUA_SUITE)
	$(<D)/await
	$(<D)/reports

.PHONY: test-lua-cqueues
test-all: test-lua-cqueues
test-lua-cqueues: $(call lua_products,5.4)
	LUA_CPATH='$(BUILD)/lib/lua/5.4/?.so;;' lua5.4 tests/lua/main.lua tests/lua/cqueues_echo.lua

test-all: test-lua-rock
test-lua-rock: $(BUILD)/coweave.o $(BUILD)/tls.o $(LUA_RUST) $(BUILD)/tests/tls/files/made
	rm -rf $(LUA_TESTS)/rocks
	luarocks --lua-version 5.4 --tree $(abspath $(LUA_TESTS)/rocks) make >/dev/null
	LUA_CPATH='$(LUA_TESTS)/rocks/lib/lua/5.4/?.so' lua5.4 tests/lua/main.lua $(LUA_SUITE)
	ulimit -n 4096 && CERTIFICATES=$(CERTIFICATES) LUA_CPATH='$(LUA_TESTS)/rocks/lib/lua/5.4/?.so' \
		lua5.4 tests/lua/main.lua tests/tls/module.lua tests/luasocket/tls.lua

# The Rust API on the other Luas. An embedded one checks its API's rules in a debug build.
test-all: test-lua-features
test-lua-features:
	for features in lua51,embedded lua53,embedded lua55,embedded luajit; do \
		$(CARGO) test --quiet --locked \
		--package coweave-lua --test host --no-default-features --features core,$$features || exit; done

.PHONY: test-lua-rust-tls
test-all: test-lua-rust-tls
test-lua-rust-tls: $(BUILD)/tests/tls/files/made
	CERTIFICATES=$(abspath $(CERTIFICATES)) $(CARGO) test --quiet --locked --package coweave-lua \
		--test tls --features tls

# One set of bindings must be right for every Lua, whose headers declare things in different orders.
test-all: test-lua-bindings
test-lua-bindings: $(LUA_VERSIONS:%=$(BUILD)/lua/%/cflags)
	$(LUA_BIND) core | diff -u lua_bridge/src/sys/core.rs -
	sort lua_bridge/src/sys/lua.rs >$(BUILD)/lua/bindings
	for flags in $^; do \
		$(LUA_BIND) lua $$(cat $$flags) | sort | diff -u $(BUILD)/lua/bindings - || exit; done
