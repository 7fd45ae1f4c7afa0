# The platform stays behind src/sys.

.PHONY: lint-boundary
lint: lint-boundary
lint-boundary:
	@tests/boundary/check
