# Coroutines built for MSVC, run under Wine. The other tests for Windows are built with MinGW.

.PHONY: test-windows-msvc
test-windows: test-windows-msvc
test-windows-msvc: $(call rust_std,x86_64-pc-windows-msvc)
	@$(WITH_CROSS_RUST) WINEPREFIX=$(abspath $(BUILD))/windows/wine tests/windows/msvc/run $(BUILD)/windows/msvc
	rustfmt --edition 2024 --check tests/windows/msvc/main.rs
