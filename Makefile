# The libraries. Each folder's rules.mk adds its own prerequisites to
# `test`, `test-all`, `lint`, `bench` and `demo`.

BUILD ?= build
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
OBJCOPY ?= objcopy
# For a cross build: see docs/platforms.md.
RUST_TARGET ?=
RUN ?=
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
MACHINE := $(or $(RUST_TARGET),$(shell $(CC) -dumpmachine))
SYSTEM := $(if $(findstring -apple-,$(MACHINE)),macos,$(or $(findstring freebsd,$(MACHINE)),linux))
include packaging/systems/$(SYSTEM).mk
WARNINGS := -Wall -Wextra -Werror
HEADERS := $(shell find include -name '*.h' -o -name '*.hpp')
CARGO_FOR := $(RUST_TARGET:%=--target %)
DIST := $(CARGO_TARGET_DIR)$(RUST_TARGET:%=/%)/dist
STATIC := $(BUILD)/lib/libcoweave.a
SHARED := $(BUILD)/lib/libcoweave.$(SO)
TLS_STATIC := $(BUILD)/lib/libcoweave-tls.a
TLS_SHARED := $(BUILD)/lib/libcoweave-tls.$(SO)

PLATFORM_TESTS := $(addprefix test-,aarch64 armv7 freebsd macos musl riscv64 windows)

# The checks run in parallel, and each target's output is shown in one piece when it ends. Many tests
# mostly wait, hence the extra jobs. JOBS=1 runs one at a time.
ifneq ($(filter test test-all test-extra test-released lint $(PLATFORM_TESTS),$(MAKECMDGOALS)),)
ifeq ($(filter clean,$(MAKECMDGOALS)),)
JOBS ?= $(shell echo $$(($$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) + 2)))
MAKEFLAGS += --jobs=$(JOBS) --output-sync=recurse --no-print-directory
# Saving state for the next build slows this one, which is often the only one.
export CARGO_INCREMENTAL ?= 0
endif
endif
# These would name make's job server to Cargo, rustc and gcc, which cannot reach it and would warn.
unexport MAKEFLAGS MFLAGS

# Named together, these get the same features of their common dependencies, which are then built once.
TOOL_TEST_PACKAGES := --package coweave-header-tests --package coweave-rejected-tests

.PHONY: all test test-rust test-all test-extra lint lint-core bench demo clean FORCE
.DELETE_ON_ERROR:

all: $(STATIC) $(SHARED)

# Cargo knows when to rebuild, and leaves the archive's date alone when it does not. `sudo` often hides
# it, and `sudo make install` then takes what `make` built.
ASK_CARGO := $(if $(shell command -v $(firstword $(CARGO))),FORCE)
$(DIST)/libcoweave.a: $(ASK_CARGO)
	@$(CARGO) rustc --quiet --locked --target-dir $(CARGO_TARGET_DIR) --package coweave --lib \
		$(CARGO_FOR) --profile dist --features capi --crate-type staticlib $(RUSTC_ARGUMENTS)

$(BUILD)/coweave.o: $(DIST)/libcoweave.a $(SEAL)
	@mkdir -p $(BUILD)/lib
	$(SEAL) $< $@ 'cw_*'

# A linker takes a member whole, so a program that uses only coroutines gets a small one, which comes
# first. Its symbols are weak: once the program needs more, the whole library replaces them all. It has
# all that the C++ wrappers of a coroutine call.
$(BUILD)/coroutines.o: $(BUILD)/coweave.o
	scripts/seal $< $@ 'cw_coro_*' 'cw_stack_*' 'cw_overflow_*' 'cw_error_*' cw_strerror \
		cw_task_cancelled
	$(OBJCOPY) --wildcard --weaken-symbol='cw_*' $@

$(STATIC): $(CORE_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

# $(call link_library,inputs and flags) makes version 0 of the shared library $@, and $@ as a link to that.
soname = $(call versioned,$(basename $(@F)),0)
define link_library
$(CC) $(call library_flags,$(soname)) $1 $(SYSTEM_LIBS) -o $(@D)/$(soname)
ln -sf $(soname) $@
endef

$(SHARED): $(BUILD)/coweave.o
	$(call link_library,$(NO_UNDEFINED) $<)

# Needs only Rust, make and a C and C++ compiler. Make starts prerequisites in order, so the libraries
# and the longest tests are named here, ahead of those that the folders add.
test: $(STATIC) test-rust test-cpp-20 test-docs test-lua test-gateway
test-rust:
	$(CARGO) test --locked --package coweave --features capi

# The checks that need the packages listed in .ci/packages.
test-all: $(STATIC) test-aarch64 test-packaging test-released test-cpp-20-optimized

# Further combinations of those checks, for which CI has no time.
test-extra:

lint: lint-core
lint-core:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --package coweave --all-targets --features capi -- -D warnings
	$(CARGO) clippy --locked --package coweave --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc --locked --package coweave --no-deps
	git ls-files '*.c' '*.h' '*.cpp' '*.hpp' ':!include/coweave/api.h' | \
		xargs clang-format --dry-run -Werror
	git grep -lE '^#!/.*\b(ba)?sh$$' -- ':!*.md' | xargs shellcheck

clean:
	rm -rf $(BUILD) $(CARGO_TARGET_DIR)

# Apple's make is GNU make 3.81, which builds and installs. The other goals need a later one.
ifneq ($(filter output-sync,$(.FEATURES)),)
include $(wildcard tests/platforms/cross.mk)
include $(sort $(wildcard */rules.mk tests/*/rules.mk benches/*/rules.mk))
else ifeq ($(filter test% lint% bench% demo,$(MAKECMDGOALS)),)
include $(addsuffix /rules.mk,cooperate lua_bridge packaging tls)
else
$(error that goal needs GNU make 4 or later, which Homebrew installs as gmake)
endif
