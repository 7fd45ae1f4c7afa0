#!/bin/bash
# What the routes share. `run` shows a route's output only if it fails.
set -euxo pipefail

fail() {
    echo "$1" >&2
    exit 1
}

# usage: refused MESSAGE COMMAND...
refused() {
    local message=$1
    shift
    if "$@" >refusal 2>&1; then fail "succeeded: $*"; fi
    grep -qF -- "$message" refusal || fail "$(cat refusal)"
}

# Uses the libraries that are built already.
make_in_checkout() { "$MAKE" --silent -C "$CHECKOUT" BUILD="$BUILD" CARGO_TARGET_DIR="$TARGET" "$@"; }

# For a route that builds the libraries anew: unoptimised, and with the dependencies of the last one.
build_cheaply() {
    CARGO_TARGET_DIR=$(cd "$CHECKOUT" && realpath -m "$TARGET/packaging")
    export CARGO_TARGET_DIR CARGO_PROFILE_DIST_OPT_LEVEL=0 CARGO_PROFILE_DIST_LTO=off
    export CARGO_PROFILE_DIST_CODEGEN_UNITS=4 CFLAGS=-O0
}

version() { sed -n 's/^version = "\(.*\)"/\1/p' "$CHECKOUT/Cargo.toml"; }

needs_shared_library() { grep -q 'NEEDED.*libcoweave' <<<"$(readelf -d "$1")"; }

# usage: cmake_user FOLDER OPTION...
cmake_user() {
    cmake -S "$CHECKOUT/tests/packaging/cmake" -B "$@"
}

# usage: cmake_user_works FOLDER static|shared
cmake_user_works() {
    cmake --build "$1" --parallel 2
    "$1/loop"
    "$1/large_frame"
    "$1/blocking"
    "$1/protothread"
    [ "$("$1/lua_host" preload)" = "slept, ticked 1" ]
    for program in loop blocking lua_host; do
        if needs_shared_library "$1/$program"; then [ "$2" = shared ]; else [ "$2" = static ]; fi
    done
    if needs_shared_library "$1/protothread"; then fail "protothreads need no library"; fi
}

# usage: crate_user_works, with the rest of the manifest on standard input
crate_user_works() {
    mkdir user
    cp "$CHECKOUT"/{Cargo.lock,tests/packaging/crate/main.rs} user
    {
        printf '%s\n' '[package]' 'name = "packaging-user"' 'edition = "2024"' \
            '[[bin]]' 'name = "packaging-user"' 'path = "main.rs"' '[profile.dev]' 'debug = false'
        cat
    } >user/Cargo.toml
    build_cheaply
    [ "$(cd user && CARGO_INCREMENTAL=0 "$CARGO" run)" = "Rust and Lua share a loop" ]
}
