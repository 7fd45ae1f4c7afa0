# The C, C++ and Lua tests for Windows, which CTest runs there or under Wine. They need MinGW.
#
# tests/c/NAME.c becomes the target and the test c-NAME, and so for tests/tls and tests/lua.
# tests/windows/c/NAME.c, which is for Windows alone, becomes windows-NAME. The part before the hyphen
# is a target and a label for the whole group.
cmake_minimum_required(VERSION 3.20)
project(coweave-windows-tests LANGUAGES C CXX)
enable_testing()

get_filename_component(root "${PROJECT_SOURCE_DIR}/../.." ABSOLUTE)
# A program finds the DLLs beside itself.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/bin>")

include(lua-dll.cmake)
set(COWEAVE_SHARED ON CACHE BOOL "")
set(COWEAVE_INSTALL ON CACHE BOOL "")
add_subdirectory("${root}" coweave)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS excluded)
file(READ excluded excluded)
if(NOT CMAKE_CROSSCOMPILING)
  string(REGEX REPLACE "# --- Under Wine only.*" "" excluded "${excluded}")
endif()
string(REGEX REPLACE "#[^\n]*" "" excluded "${excluded}")
string(REGEX MATCHALL "[^ \r\n]+" excluded "${excluded}")
list(JOIN excluded " " excluded_words)

# Lists the files that match the patterns and are not excluded. All paths start at the root.
function(find_tests variable)
  list(TRANSFORM ARGN PREPEND "${root}/")
  file(GLOB files CONFIGURE_DEPENDS RELATIVE "${root}" ${ARGN})
  list(REMOVE_ITEM files ${excluded})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

add_library(warnings INTERFACE)
target_compile_options(warnings INTERFACE -Wall -Wextra -Werror "-fmacro-prefix-map=${root}/=")
target_compile_definitions(warnings INTERFACE _GNU_SOURCE)
# The programs need none of MinGW's DLLs.
target_link_options(warnings INTERFACE -static)

file(GLOB files CONFIGURE_DEPENDS posix/*.c)
add_library(posix STATIC ${files})
target_include_directories(posix SYSTEM PUBLIC posix)
target_link_libraries(posix PUBLIC warnings ws2_32)

# Adds the test NAME, and a target of that name if there is none. The further arguments go to add_test.
function(add_check name)
  string(REGEX MATCH "^[a-z]+" group ${name})
  foreach(target ${name} ${group})
    if(NOT TARGET ${target})
      add_custom_target(${target})
    endif()
  endforeach()
  if(NOT group STREQUAL name)
    add_dependencies(${group} ${name})
  endif()
  add_test(NAME ${name} WORKING_DIRECTORY "${root}" ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${name};${group}" TIMEOUT 900
    ENVIRONMENT "CHECK_EXCLUDED= ${excluded_words} ")
endfunction()

# Adds a program on tests/c/check.h. The further arguments are the libraries that it links.
function(add_program name source)
  get_filename_component(source "${source}" ABSOLUTE BASE_DIR "${root}")
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE posix ${ARGN})
  add_check(${name} COMMAND ${name})
endfunction()

# Adds a program for each of the files, named GROUP-FILE.
function(add_programs group files)
  foreach(file IN LISTS files)
    get_filename_component(name ${file} NAME_WE)
    add_program(${group}-${name} ${file} ${ARGN})
  endforeach()
endfunction()

find_tests(files tests/c/*.c tests/c/*.cpp)
add_programs(c "${files}" coweave::coweave)
find_tests(files tests/windows/c/*.c tests/windows/c/*.cpp)
add_programs(windows "${files}" coweave::coweave)

add_subdirectory(cpp)

include(programs.cmake)
include(tls.cmake)
include(lua.cmake)

# The demo, on the static libraries.
file(GLOB files CONFIGURE_DEPENDS "${root}/c_examples/gateway/*.c")
add_executable(gateway ${files})
target_link_libraries(gateway PRIVATE warnings coweave-lua5.4-static coweave-tls-static lua54)
add_executable(demo "${root}/c_examples/gateway_demo.c")
target_link_libraries(demo PRIVATE warnings coweave::coweave)
add_dependencies(demo gateway)
add_check(demo COMMAND demo "$<TARGET_FILE:gateway>" c_examples/gateway/handler.lua)
