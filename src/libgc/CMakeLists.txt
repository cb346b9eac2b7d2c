# libgc.so.1, in a directory of its own so that it never shadows the system's by accident.

file(GLOB own_sources CONFIGURE_DEPENDS *.c)
set(WINDROW_LIBGC_SOURCES ${own_sources} PARENT_SCOPE)
windrow_unity(${CMAKE_CURRENT_BINARY_DIR}/libgc_unit.c ${WINDROW_CORE_SOURCES} ${own_sources})

# The Boehm interface is all that is exported, and without versions, as clients expect.
set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: GC_*; local: *; };\n")

add_library(windrow_libgc SHARED ${CMAKE_CURRENT_BINARY_DIR}/libgc_unit.c)
target_link_libraries(windrow_libgc PRIVATE windrow_private)
# Clang would also bind variables locally, and so miss the copy that a program may hold.
target_compile_options(windrow_libgc PRIVATE -ffunction-sections
  $<$<C_COMPILER_ID:GNU>:-fno-semantic-interposition>)
target_link_options(windrow_libgc PRIVATE
  LINKER:--version-script=${exports},-z,nodelete,-z,now,--gc-sections,-Bsymbolic-functions)
set_target_properties(windrow_libgc PROPERTIES OUTPUT_NAME gc SOVERSION 1 EXPORT_COMPILE_COMMANDS OFF
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}/windrow)
install(TARGETS windrow_libgc LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/windrow)
