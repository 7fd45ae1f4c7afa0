//! usage: build-lua 5.1|5.3|5.4|5.5|jit TARGET FOLDER
//!
//! Builds the embedded Lua into FOLDER/include and FOLDER/lib.

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [lua, target, folder] = &arguments[..] else {
        panic!("usage: build-lua 5.1|5.3|5.4|5.5|jit TARGET FOLDER");
    };
    let version = match lua.as_str() {
        "5.1" => lua_src::Lua51,
        "5.3" => lua_src::Lua53,
        "5.4" => lua_src::Lua54,
        "5.5" => lua_src::Lua55,
        "jit" => return build_luajit(target, folder),
        _ => panic!("unknown Lua: {lua}"),
    };
    lua_src::Build::new()
        .target(target)
        .out_dir(folder)
        .debug(false)
        .build(version);
}

fn build_luajit(target: &str, folder: &str) {
    // luajit-src expects to run in a build script.
    let width = usize::BITS.to_string();
    for (name, value) in [
        ("TARGET", target),
        ("HOST", target),
        ("OPT_LEVEL", "2"),
        ("CARGO_CFG_TARGET_POINTER_WIDTH", &width),
    ] {
        // SAFETY: this program has one thread.
        unsafe { std::env::set_var(name, value) };
    }
    luajit_src::Build::new()
        .out_dir(folder)
        .debug(false)
        .build();
}
