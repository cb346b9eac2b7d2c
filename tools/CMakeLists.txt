# The `windrow` command. It finds libgc.so.1 from its own path, in the build tree as when installed.

add_executable(windrow_command windrow.c supervise.c
  ${PROJECT_SOURCE_DIR}/src/report/errors.c ${PROJECT_SOURCE_DIR}/src/report/options.c
  ${PROJECT_SOURCE_DIR}/src/report/quantity.c ${PROJECT_SOURCE_DIR}/src/report/utf8.c
  ${PROJECT_SOURCE_DIR}/src/os/machine.c
  ${PROJECT_SOURCE_DIR}/src/os/memory.c)
target_link_libraries(windrow_command PRIVATE windrow_private)
file(RELATIVE_PATH libgc_from_bin /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR}/windrow)
target_compile_definitions(windrow_command PRIVATE LIBGC_FROM_BIN="${libgc_from_bin}")
set_target_properties(windrow_command PROPERTIES OUTPUT_NAME windrow
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
add_dependencies(windrow_command windrow_libgc)

install(TARGETS windrow_command)
install(FILES windrow.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
