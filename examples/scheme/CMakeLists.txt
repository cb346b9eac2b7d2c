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

if(NOT TARGET Windrow::windrow)
  find_package(Windrow REQUIRED)
endif()

# The prelude becomes an array of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.scm)
file(READ prelude.scm prelude HEX)
string(REGEX REPLACE "(..)" "0x\\1," prelude "${prelude}")
file(CONFIGURE OUTPUT prelude.c CONTENT "const char prelude[] = {${prelude} 0};\n")

add_executable(scheme
  compile.c data.c emit.c error.c forms.c machine.c main.c primitives.c print.c read.c stack.c
  tasks.c value.c ${CMAKE_CURRENT_BINARY_DIR}/prelude.c)
target_compile_features(scheme PRIVATE c_std_11)
# Every primitive takes the same parameters, and few need them all.
target_compile_options(scheme PRIVATE -Wall -Wextra -Wno-unused-parameter)
target_link_libraries(scheme PRIVATE Windrow::windrow)

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  install(TARGETS scheme)
  enable_testing()
  add_subdirectory(tests)
endif()
