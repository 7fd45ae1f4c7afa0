# Builds Lua 5.4 as the DLL `lua54`, from the crate that embeds it, and names it to coweave.

execute_process(
  COMMAND cargo metadata --quiet --locked --format-version 1 --filter-platform x86_64-pc-windows-gnu
  WORKING_DIRECTORY "${root}" OUTPUT_VARIABLE crates COMMAND_ERROR_IS_FATAL ANY)
if(NOT crates MATCHES "\"manifest_path\":\"([^\"]*lua-src-55[^\"]*)Cargo.toml\"")
  message(FATAL_ERROR "Cargo does not list the crate lua-src")
endif()
string(REPLACE "\\\\" "/" crate "${CMAKE_MATCH_1}")
file(GLOB COWEAVE_LUA_INCLUDE_DIR "${crate}lua-5.4.*")
file(GLOB sources "${COWEAVE_LUA_INCLUDE_DIR}/*.c")

add_library(lua54 SHARED ${sources})
set_target_properties(lua54 PROPERTIES PREFIX "" UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(lua54 PRIVATE LUA_BUILD_AS_DLL)
target_include_directories(lua54 INTERFACE "${COWEAVE_LUA_INCLUDE_DIR}")
target_link_options(lua54 PRIVATE -static)

set(COWEAVE_LUA_INCLUDE_DIR "${COWEAVE_LUA_INCLUDE_DIR}" CACHE PATH "" FORCE)
set(COWEAVE_LUA_LIBRARY lua54 CACHE STRING "")
