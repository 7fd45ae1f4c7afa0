# The tests of each released commit against today's library. `make test-released-PART` runs one part.

RELEASED_PARTS := $(addprefix test-released-,cpp rust c lua pt)

.PHONY: test-released $(RELEASED_PARTS)
test-all: test-released
test-released: $(RELEASED_PARTS)

test-released-c test-released-cpp test-released-pt: $(SHARED)
test-released-lua: $(BUILD)/lib/libcoweave-lua5.4.so $(LUA_EMBEDDED)/built
$(RELEASED_PARTS): test-released-%:
	@CC='$(CC)' CXX='$(CXX)' CARGO='$(CARGO)' CARGO_TARGET_DIR=$(abspath $(CARGO_TARGET_DIR)) \
		tests/released/run $(abspath $(BUILD)) $*
