rockspec_format = "3.0"
package = "coweave"
version = "scm-1"
-- For `luarocks make`; `make dist-rock` derives a release's. It needs Rust, make and a C compiler.
source = { url = "." }
description = {
  summary = "Tasks, timeouts, channels and sockets on one event loop",
  license = "MIT OR Apache-2.0",
}
supported_platforms = { "linux", "macosx", "freebsd" }
dependencies = { "lua >= 5.1, ~= 5.2, < 5.6" }
build = {
  type = "make",
  build_target = "lua-rock",
  install_target = "install-lua-rock",
  variables = { CFLAGS = "$(CFLAGS)", LUA_CFLAGS = "-I$(LUA_INCDIR)", ROCK_LIBDIR = "$(LIBDIR)" },
  copy_directories = {},
}
