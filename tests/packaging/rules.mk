# Each way to get coweave, from outside the checkout. `make test-packaging ROUTES=rock` runs one.

ROUTES := $(notdir $(wildcard tests/packaging/routes/*))

.PHONY: test-packaging test-size lint-packaging
test-all: test-packaging test-size

test-packaging: $(STATIC) $(SHARED) $(call lua_products,5.4) $(call lua_products,jit) $(COOPERATE_PRODUCTS)
	@MAKE='$(MAKE)' CARGO='$(CARGO)' tests/packaging/run $(BUILD) $(CARGO_TARGET_DIR) $(ROUTES)

test-size: $(STATIC) $(SHARED)
	@tests/packaging/size $(abspath $(BUILD))/lib

lint: lint-packaging
lint-packaging:
	rustfmt --edition 2024 --check tests/packaging/*.rs tests/packaging/crate/*.rs
