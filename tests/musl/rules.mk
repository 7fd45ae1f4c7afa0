# The tests with musl, on x86-64.

MUSL_PARTS := $(addprefix musl-,cross-rust test-cpp-20 cross-lua cross-c static-programs installed-copy)

.PHONY: test-musl lint-musl
test-all: test-musl
test-musl: $(MUSL_PARTS)
test-extra: musl-cross-tls musl-other-hosts

$(filter-out %-rust,$(MUSL_PARTS)) musl-cross-tls: musl-cross-libraries
musl-cross-libraries musl-cross-rust: musl-toolchain
musl-installed-copy musl-other-hosts: musl-cross-lua

lint: lint-musl
lint-musl: | $(call rust_std,x86_64-unknown-linux-musl)
	$(call clippy_for,x86_64-unknown-linux-musl) --package coweave --features capi -- -D warnings

# The goals below make sense only under the prefix `musl-`.
ifeq ($(PLATFORM),musl)

.PHONY: toolchain static-programs installed-copy other-hosts

$(GLIBC_NAMES): tests/musl/glibc_names.c
	@mkdir -p $(@D)
	$(CC) -O1 -fPIC -fvisibility=hidden $(WARNINGS) -c $< -o $(@:.a=.o)
	$(AR) rcs $@ $(@:.a=.o)

# Debian keeps them among glibc's.
$(MUSL_EXTRAS)/kernel-headers:
	mkdir -p $@
	ln -s /usr/include/linux /usr/include/asm-generic /usr/include/x86_64-linux-gnu/asm $@

toolchain $(BUILD)/coweave.o: | $(GLIBC_NAMES) $(MUSL_EXTRAS)/kernel-headers

# What depends on the loader or on the unwinder runs again: fully static, and with LLVM's unwinder.
$(eval $(call c_test_flavour,static,$(CC),$(CXX),-static -u _Unwind_Backtrace $(LLVM_LIBRARIES)/libunwind.a))
static-programs: $(addprefix test-static-,coro coro_backtrace coro_exceptions inspect bare_thread_end)

other-hosts: $(addprefix $(BUILD)/tests/lua/embedded/,budget descriptors frames limits reports soak)
	for host in $^; do $$host || exit; done

installed-copy:
	tests/musl/installed

endif
