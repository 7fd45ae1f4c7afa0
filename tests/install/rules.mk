# What a user gets from `make install`, used from outside the checkout.

.PHONY: test-install
test-all: test-install
test-install: $(STATIC) $(SHARED) $(call lua_products,$(LUA)) $(COOPERATE_PRODUCTS)
	@MAKE='$(MAKE)' tests/install/run
