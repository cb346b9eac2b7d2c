# Each program runs as it is, and then under every collector with a collection at each allocation
# and the heap verified. That finds any value that the interpreter forgets to root.
function(scheme_test name options script)
  add_test(NAME ${name} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:scheme> ${ARGN})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "WINDROW_OPTIONS=${options}" TIMEOUT 300)
endfunction()

foreach(program core data memory tasks)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/${program})
  scheme_test(${program} "" program.sh ${path})
  foreach(collector generational mark-sweep copying none)
    if(NOT (program STREQUAL memory AND collector STREQUAL none))
      scheme_test(${program}.${collector} collector=${collector},stress,verify program.sh ${path})
    endif()
  endforeach()
endforeach()
scheme_test(tasks.virtual-clock virtual-clock program.sh ${CMAKE_CURRENT_SOURCE_DIR}/tasks)

find_program(GUILE guile)
find_program(PYTHON python3)
if(GUILE AND PYTHON)
  add_test(NAME random_programs
    COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/random_programs.py $<TARGET_FILE:scheme> ${GUILE})
endif()

scheme_test(cases "" cases.sh large)
scheme_test(cases.stress stress=37,verify cases.sh)
