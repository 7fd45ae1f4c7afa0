//! Stops the build, with the reason, on a platform whose C library this crate cannot stand in for.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let platform = ["ARCH", "POINTER_WIDTH", "OS", "ENV"].map(target);
    if !matches!(
        platform.each_ref().map(String::as_str),
        ["x86_64" | "aarch64", "64", "linux", "gnu"]
    ) {
        println!(
            "cargo::error=coweave-cooperate does not support {}: it needs Linux with glibc, on x86-64 \
             or AArch64; elsewhere, run blocking code with cw_offload or coweave::offload",
            env::var("TARGET").unwrap_or_default()
        );
    }
}
