//! Stops the build, with the reason, on a platform that has no context switch or no system layer. On
//! x86-64 it also sets `cfg(apx)` if the compiler may use the registers r16 to r31.

use std::env;
use std::io::Write;
use std::process::{Command, Stdio};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    let [arch, os, width, endian] = ["ARCH", "OS", "POINTER_WIDTH", "ENDIAN"].map(target);
    let is_known = matches!(
        (arch.as_str(), os.as_str()),
        ("x86_64" | "aarch64" | "riscv64", "linux")
            | ("x86_64" | "aarch64", "macos")
            | ("x86_64", "windows" | "freebsd")
    );
    let is_armv7 =
        (arch.as_str(), os.as_str(), target("ABI").as_str()) == ("arm", "linux", "eabihf");
    // Apple's arm64e signs function pointers, which the switch takes for plain addresses.
    let name = env::var("TARGET").unwrap_or_default();
    let is_supported = is_known && width == "64" || is_armv7 && name.contains("v7");
    if !is_supported || endian != "little" || name.starts_with("arm64e") {
        println!(
            "cargo::error=coweave does not support {name}: it needs 64-bit Linux on x86-64, \
             AArch64 or RISC-V, Linux on ARMv7 with hardware floating point, macOS on \
             ARM64 or x86-64, or Windows or FreeBSD on x86-64; \
             <coweave/pt.h> works anywhere, with nothing to build"
        );
    }
    println!("cargo::rustc-check-cfg=cfg(apx)");
    if arch == "x86_64" && may_use_apx(&name) {
        println!("cargo::rustc-cfg=apx");
    }
}

/// Stable Rust shows APX in no `cfg`, though `-C target-cpu` can turn it on. So this compiles a
/// function with many live values, and looks at its registers. If that fails, the safe answer is yes.
fn may_use_apx(target: &str) -> bool {
    const PROBE: &str = "#![no_std] #[unsafe(no_mangle)] pub fn probe(at: *mut usize) { unsafe {
        let values: [usize; 24] = core::array::from_fn(|_| at.read_volatile());
        for value in &values { at.write_volatile(*value) }
    } }";
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let settings: Vec<_> = (flags.split('\x1f'))
        .filter_map(|flag| {
            let setting = flag
                .trim_start_matches("--codegen=")
                .trim_start_matches("-C");
            let name = setting.split('=').next()?.replace('_', "-");
            matches!(name.as_str(), "target-cpu" | "target-feature").then(|| format!("-C{setting}"))
        })
        .collect();
    let compile = || {
        let mut rustc = Command::new(env::var_os("RUSTC")?)
            .args([
                "-",
                "-O",
                "--edition=2024",
                "--crate-type=lib",
                "--emit=asm=-",
                "--target",
                target,
            ])
            .args(&settings)
            .current_dir(env::var_os("OUT_DIR")?)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .ok()?;
        rustc.stdin.take()?.write_all(PROBE.as_bytes()).ok()?;
        let output = rustc.wait_with_output().ok()?;
        output.status.success().then_some(output.stdout)
    };
    !settings.is_empty()
        && compile().is_none_or(|asm| String::from_utf8_lossy(&asm).contains("%r16"))
}
