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

# Tasks against cqueues' coroutines, in the stock interpreter. The tests run each row once, briefly.
LUA_TASKS_BENCH = LUA_CPATH='$(BUILD)/lib/lua/5.4/?.so;;' lua5.4 benches/lua/tasks.lua
.PHONY: bench-lua-tasks test-bench-lua-tasks
bench: bench-lua-tasks
bench-lua-tasks: $(BUILD)/lib/lua/5.4/coweave.so
	$(LUA_TASKS_BENCH)

test-all: test-bench-lua-tasks
test-bench-lua-tasks: $(BUILD)/lib/lua/5.4/coweave.so
	for row in spawn idle; do for library in coweave cqueues; do \
		$(LUA_TASKS_BENCH) $$row $$library 100 >/dev/null || exit; done; done
