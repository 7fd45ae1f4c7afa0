# `make bench-lua` measures the embedded Lua 5.4; `make bench-lua-jit` and the like, the system's.

.PHONY: bench-lua
bench: bench-lua
bench-lua: benches/lua/await.c $(BUILD)/lua-host.stamp
	@mkdir -p $(BUILD)/benches
	$(CC) -O2 $(WARNINGS) $(LUA_HOST_CFLAGS) $< $(LUA_HOST_LIBS) -o $(BUILD)/benches/lua-await
	$(BUILD)/benches/lua-await

bench-lua-%: benches/lua/await.c $(BUILD)/lib/libcoweave-lua%.a $(STATIC)
	@mkdir -p $(BUILD)/benches
	$(CC) -O2 $(WARNINGS) -Iinclude $^ $$(pkg-config --cflags --libs lua$*) $(SYSTEM_LIBS) \
		-o $(BUILD)/benches/lua$*-await
	$(BUILD)/benches/lua$*-await lua$*

# Each operation of the module on n objects and on 10 n.
.PHONY: bench-lua-scaling
bench: bench-lua-scaling
bench-lua-scaling: $(BUILD)/tests/lua/embedded/interpreter
	$< benches/lua/scaling.lua
