# What building for Windows and find_package there both need to know.

set(COWEAVE_LUAS lua5.1 lua5.3 lua5.4 lua5.5 luajit)

# What the static libraries import, as `rustc --print native-static-libs` lists it.
set(COWEAVE_SYSTEM_LIBRARIES advapi32 bcrypt crypt32 dbghelp kernel32 ntdll userenv ws2_32)

# The file name of a static library. MSVC gives the plain NAME.lib to the DLL's import library.
function(_coweave_static_name variable name)
  if(CMAKE_STATIC_LIBRARY_SUFFIX STREQUAL ".lib")
    set(${variable} ${name}-static.lib PARENT_SCOPE)
  else()
    set(${variable} lib${name}.a PARENT_SCOPE)
  endif()
endfunction()
