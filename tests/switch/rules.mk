# The switch under other compiler settings, C++ runtimes and LeakSanitizer.

SWITCH_TESTS := $(addprefix test-switch-,settings cxx-runtimes leaks rust-apx)

.PHONY: $(SWITCH_TESTS)
test-all: $(SWITCH_TESTS)
$(SWITCH_TESTS): test-switch-%: $(STATIC) $(SHARED)
	@CARGO='$(CARGO)' tests/switch/$* $(abspath $(BUILD))/lib

lint: lint-switch
.PHONY: lint-switch
lint-switch:
	rustfmt --edition 2024 --check tests/switch/*.rs
