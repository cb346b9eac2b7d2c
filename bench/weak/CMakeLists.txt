# Weak references, finalizers and destructors against Boehm's, and ephemerons by themselves.

function(bench_weak name library)
  add_executable(bench-weak-${name} ${ARGN})
  target_link_libraries(bench-weak-${name} PRIVATE bench_figures ${library})
  set_target_properties(bench-weak-${name} PROPERTIES OUTPUT_NAME ${name})
  add_dependencies(bench-weak-${name} bench_launch)
  add_dependencies(bench-programs bench-weak-${name})
endfunction()

bench_weak(windrow windrow_static workloads.c on_windrow.c)
bench_weak(boehm ${BENCH_BOEHM_LIBRARY} workloads.c on_boehm.c)
bench_weak(ephemerons windrow_static ephemerons.c)
