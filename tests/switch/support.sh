#!/bin/bash
# What these tests share. Each takes the folder of the libraries, and runs in an empty folder.
set -euo pipefail
checkout=$PWD here=$PWD/tests/switch
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
# shellcheck disable=SC2034 # the tests use them
{
    flags=(-Wall -Wextra -Werror -D_GNU_SOURCE -I"$checkout/include" -I"$here")
    shared=(-L"$1" -lcoweave "-Wl,-rpath,$1")
    static=("$1/libcoweave.a")
}

fail() {
    echo "switch: $1" >&2
    exit 1
}

# usage: refused MESSAGE COMMAND...
refused() {
    if "${@:2}" >refusal 2>&1; then fail "succeeded: ${*:2}"; fi
    grep -qF -- "$1" refusal || fail "$(cat refusal)"
}
