# The Lua tests: the C hosts, and the suite on an interpreter that loads the module coweave.dll.

find_tests(files tests/lua/*.c)
list(FILTER files EXCLUDE REGEX "/(guest|interpreter|stock)\\.c$")
add_programs(lua "${files}" coweave::lua5.4 lua54)
add_dependencies(lua-lifetime programs)
add_dependencies(lua-limits programs)

add_executable(stock-lua "${root}/tests/lua/stock.c")
target_link_libraries(stock-lua PRIVATE warnings lua54)

# Adds a test that runs the further arguments, which are files of Lua tests. It has a console of
# its own, since some of them press Ctrl-C.
function(add_lua_check name)
  add_check(${name} COMMAND program-helper console stock-lua tests/lua/main.lua ${ARGN})
  add_dependencies(${name} stock-lua coweave-lua-module programs)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT
    "LUA_CPATH=${PROJECT_BINARY_DIR}/coweave/lua/5.4/?.dll" "CERTIFICATES=${certificates}")
endfunction()

find_tests(files tests/lua/suite/*.lua)
add_lua_check(lua-suite ${files} tests/windows/lua/system.lua)
add_lua_check(lua-ctrl-c tests/lua/ctrl_c.lua)
add_lua_check(lua-tls tests/tls/module.lua)
add_dependencies(lua-tls coweave-lua-tls-module make-certificates)
