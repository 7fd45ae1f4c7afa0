# FreeBSD, which is linked here and cannot be run. tests/macos/rules.mk has the goals that the two share.

FREEBSD_PARTS := $(addprefix freebsd-linked-,install c lua)

.PHONY: test-freebsd lint-freebsd
test-all: test-freebsd
test-freebsd: $(FREEBSD_PARTS)
test-extra: freebsd-linked-install-tls
$(FREEBSD_PARTS) freebsd-linked-install-tls: freebsd-linked-libraries

lint: lint-freebsd
lint-freebsd: | $(call rust_std,x86_64-unknown-freebsd)
	$(call clippy_for,x86_64-unknown-freebsd) --package coweave --package coweave-lua --no-default-features \
		--features coweave-lua/core -- -D warnings
