# What a user gets from `make install`, used from outside the checkout.

.PHONY: test-install
test-all: test-install
test-install: $(STATIC) $(SHARED) $(call lua_products,$(LUA))
	@MAKE='$(MAKE)' tests/install/run
