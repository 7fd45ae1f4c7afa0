# The programs that tests start. They lie beside the tests, which is where a child is looked for.

add_custom_target(programs)
foreach(name cat helper true)
  add_executable(program-${name} programs/${name}.c)
  set_target_properties(program-${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(program-${name} PRIVATE warnings)
  add_dependencies(programs program-${name})
endforeach()
target_link_options(program-helper PRIVATE -municode)

foreach(test windows-children windows-console)
  add_dependencies(${test} programs)
endforeach()
