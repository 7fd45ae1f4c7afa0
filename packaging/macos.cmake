# For CMakeLists.txt on macOS: adds to make's `variables` the processor, the SDK and the oldest system
# that the project has chosen.

set(processor "${CMAKE_OSX_ARCHITECTURES}")
if(NOT processor)
  set(processor "${CMAKE_SYSTEM_PROCESSOR}")
endif()
# Not an error here, since a project that uses coweave::pt alone builds nothing.
if(processor MATCHES ";")
  message(WARNING "coweave builds its libraries for one processor at a time, and takes the first of "
    "'${processor}'. For a universal program, build once for each and join them with lipo.")
  list(GET processor 0 processor)
endif()
string(REPLACE arm64 aarch64 target "${processor}-apple-darwin")
string(REPLACE aarch64 arm64 processor "${processor}")
set(COWEAVE_RUST_TARGET "" CACHE STRING "Rust's target, if not that of CMAKE_OSX_ARCHITECTURES")
if(COWEAVE_RUST_TARGET)
  set(target "${COWEAVE_RUST_TARGET}")
endif()

list(APPEND variables "CC=${CMAKE_C_COMPILER} -arch ${processor}" "AR=${CMAKE_AR}")
if(CMAKE_CROSSCOMPILING OR COWEAVE_RUST_TARGET OR NOT processor STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  list(APPEND variables "RUST_TARGET=${target}")
endif()
# The compiler inside Xcode, which CMake may have chosen, finds no SDK by itself.
if(IS_DIRECTORY "${CMAKE_OSX_SYSROOT}")
  list(APPEND variables "SDKROOT=${CMAKE_OSX_SYSROOT}")
endif()
if(CMAKE_OSX_DEPLOYMENT_TARGET VERSION_GREATER 11.0)
  list(APPEND variables "MACOSX_DEPLOYMENT_TARGET=${CMAKE_OSX_DEPLOYMENT_TARGET}")
endif()
