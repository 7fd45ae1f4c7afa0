# The GitHub Actions workflow. Debian has no actionlint, so without one on the PATH it comes from conda-forge.

ACTIONLINT := $(or $(shell command -v actionlint),$(BUILD)/actionlint/bin/actionlint)

$(BUILD)/actionlint/bin/actionlint:
	@command -v micromamba >/dev/null || { echo 'Install actionlint, or micromamba.' >&2 && exit 1; }
	micromamba create --quiet --yes --no-deps --override-channels --channel conda-forge \
		--prefix $(abspath $(BUILD))/actionlint actionlint=1.7.12

.PHONY: lint-workflows
lint: lint-workflows
lint-workflows: $(ACTIONLINT)
	$< .github/workflows/*.yml
