# A user's project, which fetches coweave if it is given a URL and else finds it.
cmake_minimum_required(VERSION 3.16)
project(user C)

if(URL)
  include(FetchContent)
  FetchContent_Declare(coweave GIT_REPOSITORY "${URL}" GIT_TAG main)
  FetchContent_MakeAvailable(coweave)
else()
  find_package(coweave ${WANTED_VERSION} REQUIRED COMPONENTS lua5.4 ${WANTED_PART})
  # As a second dependency of the project might.
  find_package(coweave REQUIRED)
endif()

add_executable(loop ../../install/program.c)
target_link_libraries(loop PRIVATE coweave::coweave)

add_executable(large_frame ../large_frame.c)
target_link_libraries(large_frame PRIVATE coweave::coweave)

add_executable(blocking ../../cooperate/example.c)
target_link_libraries(blocking PRIVATE coweave::cooperate)

# Built only on request, to show that the other programs do without rustls.
add_executable(tls EXCLUDE_FROM_ALL ../tls.c)
target_link_libraries(tls PRIVATE coweave::tls)

add_executable(protothread ../protothread.c)
target_link_libraries(protothread PRIVATE coweave::pt)

find_package(Lua 5.4 EXACT REQUIRED)
add_executable(lua_host ../../lua/guest.c)
target_include_directories(lua_host PRIVATE ${LUA_INCLUDE_DIR})
target_link_libraries(lua_host PRIVATE coweave::lua5.4 ${LUA_LIBRARIES})
