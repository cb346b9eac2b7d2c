# Under a sanitizer or an emulator the process's memory is not the collector's, so there is nothing
# to judge.
if(WINDROW_SANITIZE OR APPLE OR (CMAKE_CROSSCOMPILING AND NOT WIN32))
  return()
endif()

add_library(promises_programs OBJECT main.c cap.c judge.c meter.c plan.c program.c settings.c
  ../support/rng.c ../support/scale.c)
target_include_directories(promises_programs PUBLIC ..)
target_compile_definitions(promises_programs PUBLIC _GNU_SOURCE)
target_link_libraries(promises_programs PUBLIC windrow_headers ${WINDROW_TEST_UNIX})

# On Windows only the library as it ships is tried, which judges memory but not stalls.
set(on_windrow bulk.c holders.c on_windrow.c ${WINDROW_TEST_COROUTINES})
if(WIN32)
  add_executable(promises ${on_windrow})
  target_link_libraries(promises PRIVATE promises_programs windrow_static)
  add_test(NAME promises COMMAND promises --programs 8)
  # Wine takes a byte of memory for each page that is reserved, which by default makes 16 MiB.
  set_tests_properties(promises PROPERTIES ENVIRONMENT WINDROW_OPTIONS=reserve=2G)
  return()
endif()

# The libraries with a call in each basic block, and with their waits and bulk operations sent
# through counter.c. libgc.so.1 shares the first one's engine.
add_library(windrow_counted STATIC ${WINDROW_SOURCES})
set(counted windrow_counted)
if(TARGET windrow_libgc)
  add_library(windrow_libgc_counted STATIC ${WINDROW_LIBGC_SOURCES})
  target_link_libraries(windrow_libgc_counted PUBLIC windrow_counted)
  list(APPEND counted windrow_libgc_counted)
endif()
target_link_libraries(windrow_counted PUBLIC windrow_private)
foreach(library IN LISTS counted)
  target_compile_options(${library} PRIVATE -fsanitize-coverage=trace-pc -fno-lto -DNDEBUG -g1)
  set_target_properties(${library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
set(wrapped lock_acquire lock_try_acquire lock_release lock_release_fairly os_relax os_yield os_wait
  policy_advise memcpy memmove memset madvise)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
target_link_options(windrow_counted INTERFACE ${wrapped})

# NAME runs programs on a library as it ships, and NAME_counted on its instrumented copy.
function(promises_add name shipped counted)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE promises_programs ${shipped})
  add_executable(${name}_counted ${ARGN} counter.c)
  target_link_libraries(${name}_counted PRIVATE promises_programs ${counted})
endfunction()

promises_add(promises windrow_static windrow_counted ${on_windrow})
add_test(NAME promises COMMAND promises_counted --programs 14 --tries 3)
# With no barrier, a pause visits all roots, and on libgc.so.1 all finalizers and links.
set(tracked --programs 5 --tries 3 tracked=yes phase=1 live=48M volume=96M holder=array link=plain
  ending=none outside=0)
add_test(NAME promises_tracked COMMAND promises_counted ${tracked})
if(WINDROW_BOEHM_HEADERS AND TARGET windrow_libgc)
  promises_add(promises_libgc windrow_libgc windrow_libgc_counted on_libgc.c)
  add_test(NAME promises_libgc
    COMMAND promises_libgc_counted --programs 6 --tries 3 phase=1 live=8M volume=48M)
  add_test(NAME promises_libgc_tracked COMMAND promises_libgc_counted ${tracked})
endif()
