# Vectors against realloc, and maps against GLib's GHashTable.

function(bench_container name)
  add_executable(bench-${name} ${name}.c)
  target_link_libraries(bench-${name} PRIVATE bench_figures windrow_static ${ARGN})
  # These loops are a few instructions long, and their speed would otherwise depend on their place.
  target_compile_options(bench-${name} PRIVATE -falign-loops=64)
  set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name})
  add_dependencies(bench-${name} bench_launch)
  add_dependencies(bench-programs bench-${name})
endfunction()

bench_container(vectors)

find_package(PkgConfig REQUIRED)
pkg_check_modules(BENCH_GLIB REQUIRED IMPORTED_TARGET glib-2.0)
bench_container(maps PkgConfig::BENCH_GLIB)
