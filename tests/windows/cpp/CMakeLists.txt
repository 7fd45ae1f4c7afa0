# The C++ header's tests. Templates are slow to compile, so they are one translation unit.

find_tests(files tests/cpp/*.cpp)
list(REMOVE_ITEM files tests/cpp/no_exceptions.cpp)
list(TRANSFORM files REPLACE ".+" "#include \"${root}/\\0\"\n")
list(JOIN files "" joined)
file(CONFIGURE OUTPUT cpp-20.cpp CONTENT "@joined@" @ONLY)
add_program(cpp-20 "${CMAKE_CURRENT_BINARY_DIR}/cpp-20.cpp" coweave::coweave)
target_compile_features(cpp-20 PRIVATE cxx_std_20)
target_compile_options(cpp-20 PRIVATE -Wa,-mbig-obj)

add_program(cpp-codes tests/cpp/no_exceptions.cpp coweave::coweave)
target_compile_options(cpp-codes PRIVATE -fno-exceptions -fno-rtti)

# GNU ld takes minutes over so many sections, and LLD a second.
foreach(program cpp-20 cpp-codes)
  target_link_options(${program} PRIVATE -fuse-ld=lld)
endforeach()
if(CMAKE_CROSSCOMPILING)
  # Debian's cross compiler ignores that option, so Clang starts the linker in this folder.
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-libgcc-file-name OUTPUT_VARIABLE libgcc
    COMMAND_ERROR_IS_FATAL ANY)
  get_filename_component(gcc_libraries "${libgcc}" DIRECTORY)
  set(CMAKE_CXX_LINK_EXECUTABLE "clang++ --target=x86_64-w64-mingw32 -L${gcc_libraries} <LINK_FLAGS> \
<OBJECTS> -o <TARGET> <LINK_LIBRARIES> -lpthread")
endif()
