# The goals that the other platforms share, which make sense only as `make PLATFORM-GOAL`; and the check
# that the remaining platforms are refused.

.PHONY: cross-libraries cross-c cross-lua cross-rust cross-tls test-unsupported

# Each `PLATFORM-GOAL` is a make of its own, so what two of them need must be built before either.
cross-libraries: $(STATIC) $(SHARED)

cross-c:
	$(MAKE) -s --keep-going $(patsubst tests/c/%,test-c-%,$(basename \
		$(filter-out $(CHECK_EXCLUDED),$(wildcard tests/c/*.c tests/c/*.cpp))))

# Unoptimised, Lua's frames are so large that its own limit on nesting does not fit a task's stack.
ifdef PLATFORM
$(BUILD)/lua/%/embedded/built: export CFLAGS += -O1
endif

cross-lua: $(addprefix $(BUILD)/tests/lua/embedded/,interpreter await channel inspect lifetime)
	$(RUN) $< tests/lua/main.lua $(filter-out $(CHECK_EXCLUDED),$(LUA_SUITE))
	for host in $(filter-out $<,$^); do $(RUN) $$host || exit; done

cross-tls: $(BUILD)/tests/tls/c/streams $(BUILD)/tests/tls/files/made
	cd $(CERTIFICATES) && $(RUN) $<

cross-rust:
	tests/platforms/crates

test-all: test-unsupported

test-unsupported:
	@CARGO='$(CARGO)' tests/platforms/unsupported $(BUILD)/unsupported
