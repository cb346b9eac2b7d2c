# A project of its own, built against an installed Windrow:
#
#     cmake -S examples/scheme -B build-scheme -DCMAKE_PREFIX_PATH=PREFIX
#     cmake --build build-scheme
#     ctest --test-dir build-scheme
cmake_minimum_required(VERSION 3.20)
project(scheme C)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Windrow REQUIRED)

# main.c includes the prelude as a list of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.scm)
file(READ prelude.scm prelude HEX)
string(REGEX REPLACE "(..)" "0x\\1," prelude "${prelude}")
file(CONFIGURE OUTPUT prelude.inc CONTENT "${prelude}\n")

add_executable(scheme
  compile.c data.c emit.c error.c forms.c machine.c main.c primitives.c print.c read.c stack.c
  tasks.c value.c)
target_compile_features(scheme PRIVATE c_std_11)
# Every primitive takes the same parameters, and few need them all.
target_compile_options(scheme PRIVATE -Wall -Wextra -Wno-unused-parameter)
# GCC would otherwise merge the jumps that end the machine's instructions.
set_source_files_properties(machine.c PROPERTIES
  COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fno-crossjumping;-fno-gcse>")
target_include_directories(scheme PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(scheme PRIVATE Windrow::windrow)
install(TARGETS scheme)

enable_testing()
add_subdirectory(tests)
