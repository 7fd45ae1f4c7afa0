# For FetchContent and add_subdirectory. The Makefile does the building, and only of what is linked:
# a project that uses coweave::pt alone needs no Rust. Windows has a build of its own, which installs too.
cmake_minimum_required(VERSION 3.16)

file(STRINGS Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(coweave VERSION ${version} LANGUAGES C)

if(WIN32)
  include(packaging/windows.cmake)
  return()
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  message(FATAL_ERROR "This file serves other CMake projects. To build or install coweave, run make.")
endif()

option(COWEAVE_SHARED "Link coweave's shared libraries, and not the static ones" ${BUILD_SHARED_LIBS})
set(COWEAVE_LUA_INCLUDE_DIR "" CACHE PATH "The headers of the program's Lua, if not pkg-config's")
find_program(COWEAVE_MAKE NAMES gmake make)
include(packaging/coweave-targets.cmake)

# Make cannot take a path with a space, and under FetchContent the relative one has none.
get_filename_component(source "${PROJECT_SOURCE_DIR}" REALPATH)
get_filename_component(binary "${PROJECT_BINARY_DIR}" REALPATH)
file(RELATIVE_PATH build "${source}" "${binary}/out")
set(lib "${PROJECT_BINARY_DIR}/out/lib")

set(variables "BUILD=${build}" "CC=${CMAKE_C_COMPILER}")
if(NOT DEFINED ENV{CARGO_TARGET_DIR})
  list(APPEND variables "CARGO_TARGET_DIR=${build}/cargo")
endif()
if(APPLE)
  include(packaging/macos.cmake)
elseif(CMAKE_CROSSCOMPILING)
  set(target "${CMAKE_SYSTEM_PROCESSOR}-unknown-linux-gnu")
  if(CMAKE_SYSTEM_NAME STREQUAL "FreeBSD")
    set(target x86_64-unknown-freebsd)
  endif()
  set(COWEAVE_RUST_TARGET "${target}" CACHE STRING "Rust's target")
  list(APPEND variables "RUST_TARGET=${COWEAVE_RUST_TARGET}" "AR=${CMAKE_AR}" "LD=${CMAKE_LINKER}"
    "OBJCOPY=${CMAKE_OBJCOPY}")
endif()
if(COWEAVE_LUA_INCLUDE_DIR)
  list(APPEND variables "LUA_CFLAGS=-I${COWEAVE_LUA_INCLUDE_DIR}")
endif()

# Further arguments go to make.
function(_coweave_build name file)
  if(COWEAVE_SHARED)
    _coweave_get_shared_suffixes()
    set(goal ${file}${link})
    set(product ${file}${versioned})
  else()
    set(goal ${file}.a)
    set(product ${file}.a)
  endif()
  add_custom_target(coweave-build-${name}
    COMMAND "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS
      "${COWEAVE_MAKE}" --silent ${variables} ${ARGN} "${build}/lib/${goal}"
    WORKING_DIRECTORY "${source}"
    BYPRODUCTS "${lib}/${product}"
    COMMENT "Building ${goal}"
    VERBATIM)
  add_dependencies(coweave::${name} coweave-build-${name})
endfunction()

_coweave_import_core("${PROJECT_SOURCE_DIR}/include" "${lib}" GLOBAL)
_coweave_build(coweave libcoweave)
_coweave_import_cooperate("${lib}" GLOBAL)
_coweave_build(cooperate libcoweave-cooperate)
add_dependencies(coweave-build-cooperate coweave-build-coweave)
_coweave_import_tls("${lib}" GLOBAL)
_coweave_build(tls libcoweave-tls)
add_dependencies(coweave-build-tls coweave-build-coweave)
foreach(lua IN LISTS COWEAVE_LUAS)
  string(REPLACE "lua" "" choice ${lua})
  _coweave_import_bridge(${lua} "${lib}" GLOBAL)
  _coweave_build(${lua} libcoweave-${lua} LUA=${choice})
  add_dependencies(coweave-build-${lua} coweave-build-coweave)
endforeach()
