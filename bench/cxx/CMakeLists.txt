# Three of the main suite's workloads as C++ classes, under each way of managing their memory, and
# operations on containers.
enable_language(CXX)

function(bench_cxx name define library)
  add_library(bench_on_${name} STATIC ../support/main.c backend.cpp)
  target_compile_definitions(bench_on_${name} PUBLIC BENCH_CXX ${define})
  target_compile_features(bench_on_${name} PUBLIC cxx_std_17)
  target_link_libraries(bench_on_${name} PUBLIC bench_figures ${library})
  foreach(program trees splay table ${ARGN})
    add_executable(bench-${name}-${program} ${program}.cpp)
    target_link_libraries(bench-${name}-${program} PRIVATE bench_on_${name})
    set_target_properties(bench-${name}-${program} PROPERTIES
      OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench/${name})
    add_dependencies(bench-cxx bench-${name}-${program})
  endforeach()
endfunction()

add_custom_target(bench-cxx)
add_dependencies(bench-cxx bench_launch bench-windrow-trees bench-windrow-splay bench-windrow-table)
add_dependencies(bench-programs bench-cxx)
bench_cxx(cxx-listed BENCH_LISTED windrow_static)
bench_cxx(cxx "" windrow_static containers)
bench_cxx(cxx-boehm BENCH_BOEHM_CXX ${BENCH_BOEHM_LIBRARY} containers)
bench_cxx(cxx-shared BENCH_MAKE_SHARED "")
