# The tests of the TLS library. They run in a folder of certificates, which takes bash and openssl to make.

set(certificates "${PROJECT_BINARY_DIR}/certificates")
file(MAKE_DIRECTORY "${certificates}")
find_program(BASH bash REQUIRED)
add_custom_command(OUTPUT "${certificates}/made" DEPENDS "${root}/tests/tls/make-certificates"
  COMMAND "${BASH}" "${root}/tests/tls/make-certificates" "${certificates}" VERBATIM)
add_custom_target(make-certificates ALL DEPENDS "${certificates}/made")

find_tests(files tests/tls/*.c)
add_programs(tls "${files}" coweave::tls)
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  add_dependencies(tls-${name} make-certificates)
  set_tests_properties(tls-${name} PROPERTIES WORKING_DIRECTORY "${certificates}")
endforeach()
