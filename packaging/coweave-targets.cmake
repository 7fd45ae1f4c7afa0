# The targets, which are the same after find_package and after FetchContent.

set(COWEAVE_LUAS lua5.1 lua5.3 lua5.4 lua5.5 luajit)

# Sets `link` and `versioned` to how the names of a shared library's two files end.
macro(_coweave_get_shared_suffixes)
  if(APPLE)
    set(link .dylib)
    set(versioned .0.dylib)
  else()
    set(link .so)
    set(versioned .so.0)
  endif()
endmacro()

function(_coweave_import name file scope)
  if(COWEAVE_SHARED)
    add_library(coweave::${name} SHARED IMPORTED ${scope})
    _coweave_get_shared_suffixes()
    get_filename_component(soname "${file}${versioned}" NAME)
    if(APPLE)
      set(soname "@rpath/${soname}")
    endif()
    set_target_properties(coweave::${name} PROPERTIES
      IMPORTED_LOCATION "${file}${versioned}" IMPORTED_SONAME "${soname}")
  else()
    add_library(coweave::${name} STATIC IMPORTED ${scope})
    set_target_properties(coweave::${name} PROPERTIES IMPORTED_LOCATION "${file}.a")
  endif()
endfunction()

# Without probes, a frame that is larger than a stack's guard can skip it. The user may enable a
# language later, so the compiler is tested by generator expressions.
function(_coweave_add_stack_probes language)
  set(first_clang 11)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(first_clang 18)
  endif()
  set(version "$<${language}_COMPILER_VERSION>")
  set(gcc "$<AND:$<COMPILE_LANG_AND_ID:${language},GNU>,$<VERSION_GREATER_EQUAL:${version},8>>")
  set(clang
    "$<AND:$<COMPILE_LANG_AND_ID:${language},Clang>,$<VERSION_GREATER_EQUAL:${version},${first_clang}>>")
  target_compile_options(coweave::coweave INTERFACE "$<$<OR:${gcc},${clang}>:-fstack-clash-protection>")
endfunction()

# `scope` is GLOBAL or empty.
function(_coweave_import_core include lib scope)
  add_library(coweave::pt INTERFACE IMPORTED ${scope})
  target_include_directories(coweave::pt INTERFACE "${include}")
  _coweave_import(coweave "${lib}/libcoweave" "${scope}")
  target_link_libraries(coweave::coweave INTERFACE coweave::pt)
  # Apple's compiler probes by default, and its C library is all in one file.
  if(APPLE)
    return()
  endif()
  _coweave_add_stack_probes(C)
  _coweave_add_stack_probes(CXX)
  if(NOT COWEAVE_SHARED)
    target_link_libraries(coweave::coweave INTERFACE pthread ${CMAKE_DL_LIBS} m)
  endif()
endfunction()

# A bridge is static or shared as the core is, so that a program has one runtime.
function(_coweave_import_bridge lua lib scope)
  _coweave_import(${lua} "${lib}/libcoweave-${lua}" "${scope}")
  target_link_libraries(coweave::${lua} INTERFACE coweave::coweave)
endfunction()

# A Lua host never names the function, and must get the library all the same.
function(_coweave_import_cooperate lib scope)
  _coweave_import(cooperate "${lib}/libcoweave-cooperate" "${scope}")
  target_link_libraries(coweave::cooperate INTERFACE coweave::coweave)
  target_link_options(coweave::cooperate INTERFACE "LINKER:--no-as-needed,-u,cw_cooperate")
endfunction()

function(_coweave_import_tls lib scope)
  _coweave_import(tls "${lib}/libcoweave-tls" "${scope}")
  target_link_libraries(coweave::tls INTERFACE coweave::coweave)
  if(APPLE AND NOT COWEAVE_SHARED)
    target_link_libraries(coweave::tls INTERFACE "-framework Security" "-framework CoreFoundation")
  endif()
endfunction()
