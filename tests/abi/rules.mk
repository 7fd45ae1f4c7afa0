# The ABI against its committed record, which `make abi` rewrites.

ABI_LIBRARIES = $(SHARED) $(TLS_SHARED) $(BUILD)/lib/libcoweave-lua5.4.so

.PHONY: abi test-abi
abi: $(ABI_LIBRARIES)
	python3 scripts/abi.py write tests/abi/record include $^

test-all: test-abi
test-abi: $(ABI_LIBRARIES)
	python3 scripts/abi.py check tests/abi/record include $^
	@tests/abi/breaks $(SHARED)
