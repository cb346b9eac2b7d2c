# Each tests/ROOM/NAME_test.c is the program ROOM_NAME_test, which CTest knows as ROOM.NAME. A
# directory's own CMakeLists.txt adds whatever is not of that form.

if(CMAKE_CROSSCOMPILING)
  include(platforms/CmockaStandIn.cmake)
else()
  find_library(WINDROW_CMOCKA cmocka REQUIRED)
endif()

# The library compiled file by file, with assertions, so that tests can reach inside it.
add_library(windrow_internal STATIC ${WINDROW_SOURCES})
target_link_libraries(windrow_internal PUBLIC windrow_private)
target_compile_options(windrow_internal PUBLIC -UNDEBUG)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(windrow_test_support STATIC ${support})
target_include_directories(windrow_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(windrow_test_support PUBLIC windrow_internal ${WINDROW_CMOCKA} m)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
foreach(source IN LISTS tests)
  string(REGEX REPLACE "(.*)/(.*)_test.c" "\\1.\\2" name ${source})
  string(REPLACE "." "_" target ${name}_test)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE windrow_test_support)
  add_test(NAME ${name} COMMAND ${target})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()

# What CI runs under each sanitizer, beside the model test. ThreadSanitizer puts signals off and does
# not support fork with threads, which rules out mutator.undeclared_waits and mutator.fork.
set_property(TEST api.exhaustion collect.concurrent collect.finalization collect.incremental
  containers.locks containers.records containers.vector
  mutator.automatic_roots mutator.precise_roots observe.path observe.reports report.options
  inspect.inspection async.scheduler async.task_roots heap.allocation mutator.barrier APPEND PROPERTY LABELS sanitize)

file(GLOB extensions CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(extension IN LISTS extensions)
  get_filename_component(directory ${extension} DIRECTORY)
  add_subdirectory(${directory})
endforeach()
