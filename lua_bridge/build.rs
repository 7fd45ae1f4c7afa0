//! Compiles the C shim for the chosen Lua, and links that Lua.

use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=shim");
    let chosen: Vec<&str> = [
        ("lua5.1", cfg!(feature = "lua51")),
        ("lua5.3", cfg!(feature = "lua53")),
        ("lua5.4", cfg!(feature = "lua54")),
        ("lua5.5", cfg!(feature = "lua55")),
        ("luajit", cfg!(feature = "luajit")),
    ]
    .into_iter()
    .filter_map(|(name, chosen)| chosen.then_some(name))
    .collect();
    let lua = match chosen[..] {
        [] => return,
        [lua] => lua,
        _ => {
            let names = chosen.join(" and ");
            println!("cargo::error={names} are chosen: choose one, with default-features = false");
            return;
        }
    };

    let files = [
        "catcher",
        "cooperate",
        "entry",
        "hook",
        "protected",
        "reachable",
        "state",
        "traceback",
        "unprotected",
    ];
    cc::Build::new()
        .includes(link(lua))
        .files(files.map(|name| format!("shim/{name}.c")))
        .compile("coweave-lua-shim");
}

/// Returns the folders that hold Lua's headers.
#[cfg(feature = "embedded")]
fn link(lua: &str) -> Vec<PathBuf> {
    let version = match lua {
        "lua5.1" => lua_src::Lua51,
        "lua5.3" => lua_src::Lua53,
        "lua5.4" => lua_src::Lua54,
        "lua5.5" => lua_src::Lua55,
        _ => {
            let built = luajit_src::Build::new().build();
            built.print_cargo_metadata();
            return vec![built.include_dir().into()];
        }
    };
    let built = lua_src::Build::new().build(version);
    built.print_cargo_metadata();
    vec![built.include_dir().into()]
}

#[cfg(not(feature = "embedded"))]
fn link(lua: &str) -> Vec<PathBuf> {
    match pkg_config::probe_library(lua) {
        Ok(found) => found.include_paths,
        Err(error) => panic!("{error}\nInstall {lua}, or turn on the feature `embedded`."),
    }
}
