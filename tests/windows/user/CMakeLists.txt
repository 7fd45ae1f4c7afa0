# A user's project, for MinGW or MSVC. It finds an installed coweave or, with -DFROM_SOURCE=ON, builds this
# checkout and a Lua. CTest runs its programs.
cmake_minimum_required(VERSION 3.21)
project(user LANGUAGES C CXX)
enable_testing()

get_filename_component(root "${PROJECT_SOURCE_DIR}/../../.." ABSOLUTE)
if(FROM_SOURCE)
  include(../lua-dll.cmake)
  add_subdirectory("${root}" coweave)
else()
  find_package(coweave 0.1 REQUIRED COMPONENTS tls)
  # As a second dependency of the project might.
  find_package(coweave REQUIRED)
endif()

function(add_program name source)
  add_executable(${name} "${root}/${source}")
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_link_libraries(${name} PRIVATE ${ARGN})
  if(MINGW)
    target_link_options(${name} PRIVATE -static)
  endif()
  # The program itself is named so that the list is never empty.
  add_custom_command(TARGET ${name} POST_BUILD COMMAND_EXPAND_LISTS
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different $<TARGET_FILE:${name}> $<TARGET_RUNTIME_DLLS:${name}>
      $<TARGET_FILE_DIR:${name}>)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_program(loop tests/install/program.c coweave::coweave)
add_program(generator tests/packaging/generator.cpp coweave::coweave)
add_program(protothread tests/packaging/protothread.c coweave::pt)
add_program(tls tests/packaging/tls.c coweave::tls)
if(COWEAVE_LUA_INCLUDE_DIR)
  add_program(lua_host tests/windows/user/lua_host.c coweave::lua5.4 coweave::tls "${COWEAVE_LUA_LIBRARY}")
  target_include_directories(lua_host PRIVATE "${COWEAVE_LUA_INCLUDE_DIR}")
endif()
