# Builds and installs coweave for Windows, with MinGW or MSVC. It runs Cargo itself, since there may be
# no make or shell.
#
# Cargo makes a static library of each crate. A DLL is that library, linked by the project's own C
# tools, so it uses the same C runtime as the program, which frees what cw_dump allocates.

include("${CMAKE_CURRENT_LIST_DIR}/windows-targets.cmake")

if(MSVC OR CMAKE_C_SIMULATE_ID STREQUAL "MSVC")
  set(toolchain msvc)
else()
  set(toolchain gnu)
endif()
set(COWEAVE_RUST_TARGET "x86_64-pc-windows-${toolchain}" CACHE STRING "Rust's target")
set(COWEAVE_LUA 5.4 CACHE STRING "The version of the program's Lua: 5.1, 5.3, 5.4, 5.5 or jit")
set(COWEAVE_LUA_INCLUDE_DIR "" CACHE PATH "That Lua's headers. Without them no bridge is built.")
set(COWEAVE_LUA_LIBRARY "" CACHE STRING "That Lua's import library, or its CMake target")
option(COWEAVE_SHARED "Link coweave's DLLs, and not the static libraries" ${BUILD_SHARED_LIBS})
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(COWEAVE_INSTALL "Build all of coweave's libraries, and install them" ${is_top_level})
option(COWEAVE_TLS "Offer the TLS library" ON)

find_program(COWEAVE_CARGO cargo HINTS "$ENV{USERPROFILE}/.cargo/bin" NO_CMAKE_FIND_ROOT_PATH)
if(NOT COWEAVE_CARGO)
  # The error comes when a library is built: coweave::pt needs no Rust.
  set(COWEAVE_CARGO cargo)
endif()
if(DEFINED ENV{CARGO_TARGET_DIR})
  get_filename_component(cargo_folder "$ENV{CARGO_TARGET_DIR}" ABSOLUTE BASE_DIR "${PROJECT_SOURCE_DIR}")
else()
  set(cargo_folder "${PROJECT_BINARY_DIR}/cargo")
endif()

# Link-time optimisation would put a copy of Rust's standard library into each crate's object, and
# two of those do not link together. Without it, the linker takes one copy for all.
set(cargo_settings CARGO_PROFILE_DIST_LTO=off)
if(toolchain STREQUAL "gnu")
  # For the C code in the TLS library. Cargo finds MSVC by itself.
  list(APPEND cargo_settings "TARGET_CC=${CMAKE_C_COMPILER}" "TARGET_AR=${CMAKE_AR}")
endif()

# Makes the imported target coweave-NAME-rust of a crate. Further arguments go to Cargo.
function(_coweave_add_crate name package file)
  string(REPLACE "-" "_" crate ${package})
  set(archive "${cargo_folder}/${COWEAVE_RUST_TARGET}/dist/")
  if(toolchain STREQUAL "msvc")
    string(APPEND archive "${crate}.lib")
  else()
    string(APPEND archive "lib${crate}.a")
  endif()
  add_custom_target(coweave-build-${name}
    COMMAND "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS ${cargo_settings}
      "${COWEAVE_CARGO}" rustc --quiet --locked --target-dir "${cargo_folder}" --package ${package} --lib
      --target ${COWEAVE_RUST_TARGET} --profile dist --crate-type staticlib ${ARGN}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    BYPRODUCTS "${archive}"
    COMMENT "Building the crate ${package}"
    VERBATIM)
  add_library(coweave-${name}-rust STATIC IMPORTED GLOBAL)
  set_target_properties(coweave-${name}-rust PROPERTIES IMPORTED_LOCATION "${archive}")
  target_link_libraries(coweave-${name}-rust INTERFACE ${COWEAVE_SYSTEM_LIBRARIES})
  add_dependencies(coweave-${name}-rust coweave-build-${name})
  if(COWEAVE_INSTALL)
    _coweave_static_name(installed ${file})
    install(FILES "${archive}" DESTINATION lib RENAME ${installed})
  endif()
endfunction()

# Makes a DLL of the given kind, which exports the functions that the further arguments declare.
function(_coweave_add_dll target kind)
  set(exports "EXPORTS\n")
  foreach(file IN LISTS ARGN)
    set(file "${PROJECT_SOURCE_DIR}/${file}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    # A declaration starts in the first column, and has its name on that line.
    file(READ "${file}" text)
    string(REGEX MATCHALL "\n[a-z][a-z0-9_ ]*[ *](cw|luaopen)_[a-z0-9_]+\\(" declarations "${text}")
    list(FILTER declarations EXCLUDE REGEX "^\n(static|typedef) ")
    foreach(declaration IN LISTS declarations)
      string(REGEX MATCH "([a-z0-9_]+)\\($" declaration "${declaration}")
      string(APPEND exports "  ${CMAKE_MATCH_1}\n")
    endforeach()
  endforeach()
  set(definition "${PROJECT_BINARY_DIR}/${target}.def")
  file(GENERATE OUTPUT "${definition}" CONTENT "${exports}")
  add_library(${target} ${kind} ${unless_installed} "${definition}" "${PROJECT_BINARY_DIR}/dll.c")
  if(toolchain STREQUAL "gnu")
    # The DLL needs none of MinGW's own, and Rust's debugging information would be most of it.
    target_link_options(${target} PRIVATE -static LINKER:--gc-sections,--strip-debug)
  endif()
endfunction()

# Makes coweave-NAME-shared and coweave-NAME-static, and coweave::NAME for one of them. The further
# arguments are the library's headers.
function(_coweave_add_library name file)
  _coweave_add_dll(coweave-${name}-shared SHARED ${ARGN})
  # The Lua module must be coweave.dll, and a process cannot link two DLLs of one name.
  set_target_properties(coweave-${name}-shared PROPERTIES PREFIX lib OUTPUT_NAME ${file})
  add_library(coweave-${name}-static INTERFACE)
  target_link_libraries(coweave-${name}-shared PRIVATE coweave-${name}-rust)
  target_link_libraries(coweave-${name}-static INTERFACE coweave-${name}-rust)
  if(name STREQUAL "coweave")
    target_link_libraries(coweave-${name}-shared PUBLIC coweave::pt)
    target_link_libraries(coweave-${name}-static INTERFACE coweave::pt)
  else()
    # Static or shared as the core is, so that a program has one runtime.
    target_link_libraries(coweave-${name}-shared PUBLIC coweave-coweave-shared)
    target_link_libraries(coweave-${name}-static INTERFACE coweave-coweave-static)
    add_dependencies(coweave-build-${name} coweave-build-coweave)
  endif()
  if(COWEAVE_SHARED)
    add_library(coweave::${name} ALIAS coweave-${name}-shared)
  else()
    add_library(coweave::${name} ALIAS coweave-${name}-static)
  endif()
  if(COWEAVE_INSTALL)
    install(TARGETS coweave-${name}-shared RUNTIME DESTINATION bin ARCHIVE DESTINATION lib)
  endif()
endfunction()

# Makes the Lua module FOLDER/FILE.dll. The further arguments are the libraries that it links.
function(_coweave_add_lua_module target source folder file)
  _coweave_add_dll(${target} MODULE ${source})
  target_sources(${target} PRIVATE ${source})
  target_link_libraries(${target} PRIVATE ${ARGN})
  string(REPLACE "jit" "5.1" folder "lua/${COWEAVE_LUA}/${folder}")
  # A generator expression keeps the name of the configuration out of the path.
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${file}
    LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/${folder}>")
  if(COWEAVE_INSTALL)
    install(TARGETS ${target} LIBRARY DESTINATION "lib/${folder}")
  endif()
endfunction()

if(NOT COWEAVE_INSTALL)
  set(unless_installed EXCLUDE_FROM_ALL)
else()
  set(unless_installed "")
endif()
# MSVC's linker learns from an object file which C runtime to use.
file(GENERATE OUTPUT "${PROJECT_BINARY_DIR}/dll.c" CONTENT "typedef int coweave_dll;\n")

add_library(coweave::pt INTERFACE IMPORTED GLOBAL)
target_include_directories(coweave::pt INTERFACE "${PROJECT_SOURCE_DIR}/include")

_coweave_add_crate(coweave coweave coweave --features capi)
_coweave_add_library(coweave coweave include/coweave/api.h)

if(COWEAVE_TLS)
  _coweave_add_crate(tls coweave-tls coweave-tls --no-default-features --features capi)
  _coweave_add_library(tls coweave-tls include/coweave/tls.h)
endif()

if(COWEAVE_LUA_INCLUDE_DIR)
  set(lua lua${COWEAVE_LUA})
  if(NOT lua IN_LIST COWEAVE_LUAS)
    message(FATAL_ERROR "COWEAVE_LUA is ${COWEAVE_LUA}. It must be 5.1, 5.3, 5.4, 5.5 or jit.")
  elseif(NOT COWEAVE_LUA_LIBRARY)
    message(FATAL_ERROR "The Lua bridge needs COWEAVE_LUA_LIBRARY: the import library of Lua's DLL.")
  endif()
  _coweave_add_crate(${lua} coweave-lua coweave-${lua} --no-default-features)
  _coweave_add_library(${lua} coweave-${lua} include/coweave/lua.h include/coweave/lua_tls.h)

  file(GLOB shim CONFIGURE_DEPENDS lua_bridge/shim/*.c)
  list(FILTER shim EXCLUDE REGEX "module\\.c$")
  add_library(coweave-shim STATIC ${unless_installed} ${shim})
  _coweave_static_name(shim_name coweave-${lua}-shim)
  set_target_properties(coweave-shim PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${shim_name})
  target_include_directories(coweave-shim PRIVATE "${COWEAVE_LUA_INCLUDE_DIR}")
  # Each of the two calls the other.
  target_link_libraries(coweave-shim INTERFACE coweave-${lua}-rust "${COWEAVE_LUA_LIBRARY}")
  target_link_libraries(coweave-${lua}-rust INTERFACE coweave-shim)

  _coweave_add_lua_module(coweave-lua-module lua_bridge/shim/module.c . coweave coweave-${lua}-shared)
  if(COWEAVE_TLS)
    _coweave_add_lua_module(coweave-lua-tls-module lua_bridge/shim/tls_module.c coweave tls
      coweave-${lua}-shared coweave-tls-shared)
  endif()
  if(COWEAVE_INSTALL)
    if(toolchain STREQUAL "msvc")
      install(TARGETS coweave-shim ARCHIVE DESTINATION lib)
    else()
      # GNU ld reads libraries in order, and a second one would come after the program's Lua.
      install(CODE "execute_process(RESULT_VARIABLE failed COMMAND \"${CMAKE_AR}\" rs
          \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/libcoweave-${lua}.a\"
          \"$<JOIN:$<TARGET_OBJECTS:coweave-shim>,\" \">\")
        if(failed)
          message(FATAL_ERROR \"Cannot add the C code to the Lua bridge's static library\")
        endif()")
    endif()
    install(DIRECTORY lua_bridge/types DESTINATION share/coweave)
  endif()
endif()

if(COWEAVE_INSTALL)
  set(VERSION ${PROJECT_VERSION})
  configure_file(packaging/windows-config.cmake.in installed/coweave-config.cmake @ONLY)
  configure_file(packaging/coweave-config-version.cmake.in installed/coweave-config-version.cmake @ONLY)
  install(DIRECTORY include DESTINATION .)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/installed/" DESTINATION lib/cmake/coweave)
  install(FILES packaging/windows-targets.cmake DESTINATION lib/cmake/coweave)
endif()
