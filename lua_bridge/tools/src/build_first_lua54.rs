//! usage: build-first-lua54 TARGET FOLDER
//!
//! Builds Lua 5.4.0 into FOLDER/include and FOLDER/lib, for the tests. Up to 5.4.2, Lua closes
//! variables and resets coroutines differently.

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [target, folder] = &arguments[..] else {
        panic!("usage: build-first-lua54 TARGET FOLDER");
    };
    first_lua54::Build::new()
        .target(target)
        .host(target)
        .out_dir(folder)
        .build(first_lua54::Lua54);
}
