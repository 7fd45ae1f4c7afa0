# libcoweave-cooperate. The file `exports` lists its global symbols.

COOPERATE_RUST = $(DIST)-unwind/libcoweave_cooperate.a
COOPERATE_STATIC := $(BUILD)/lib/libcoweave-cooperate.a
COOPERATE_SHARED := $(BUILD)/lib/libcoweave-cooperate.so
# Empty where the library does not exist.
COOPERATE_PRODUCTS := $(if $(filter x86_64-%-gnu aarch64-%-gnu,$(filter-out %-windows-gnu,$(MACHINE))), \
	$(COOPERATE_STATIC) $(COOPERATE_SHARED))

all: $(COOPERATE_PRODUCTS)

$(COOPERATE_RUST): $(ASK_CARGO)
	$(if $(COOPERATE_PRODUCTS),,$(error libcoweave-cooperate needs Linux with glibc, on x86-64 or AArch64))
	@$(CARGO) rustc --quiet --locked --target-dir $(CARGO_TARGET_DIR) --package coweave-cooperate \
		--lib $(CARGO_FOR) --profile dist-unwind --no-default-features --crate-type staticlib

$(BUILD)/cooperate.o: $(COOPERATE_RUST) cooperate/exports scripts/seal
	@mkdir -p $(BUILD)/lib
	scripts/seal $< $@ $$(cat cooperate/exports)

$(COOPERATE_STATIC): $(BUILD)/cooperate.o
	rm -f $@ && $(AR) rcs $@ $<

# The run path lets it be preloaded by its file name alone.
$(COOPERATE_SHARED): $(BUILD)/cooperate.o $(SHARED)
	$(call link_library,$(NO_UNDEFINED) $(call run_path) $< -L$(@D) -lcoweave)

.PHONY: lint-cooperate
lint: lint-cooperate
lint-cooperate:
	$(CARGO) clippy --locked --package coweave-cooperate --all-targets -- -D warnings
	$(CARGO) clippy --locked --package coweave-cooperate --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc --locked --package coweave-cooperate --no-deps
