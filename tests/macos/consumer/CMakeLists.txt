# A user's project, for macOS and FreeBSD. It takes an installed coweave, or with SOURCE the one there.
cmake_minimum_required(VERSION 3.16)
project(consumer C)

if(SOURCE)
  add_subdirectory("${SOURCE}" coweave)
else()
  find_package(coweave 0.1 REQUIRED)
endif()

add_executable(app app.c)
target_link_libraries(app PRIVATE coweave::coweave)
if(WITH_TLS)
  target_compile_definitions(app PRIVATE WITH_TLS)
  target_link_libraries(app PRIVATE coweave::tls)
endif()
