cmake_minimum_required(VERSION 3.21)

file(STRINGS include/windrow/base.h version REGEX "#define WR_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
file(STRINGS include/windrow/base.h WINDROW_ABI REGEX "#define WR_ABI_VERSION ")
string(REGEX MATCH "[0-9]+" WINDROW_ABI "${WINDROW_ABI}")
project(Windrow VERSION ${version} DESCRIPTION "A tracing garbage collector" LANGUAGES C)

option(WINDROW_TESTS "Build the tests and examples; needs cmocka" OFF)
option(WINDROW_BENCH "Build the benchmarks; needs libgc and mimalloc" OFF)
option(WINDROW_INSTALL "Build every part, and give it install rules" ${PROJECT_IS_TOP_LEVEL})
set(WINDROW_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  # As a PATH, a relative one from the command line would be put under the current directory.
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries go, under the prefix")
endif()
set(CMAKE_C_STANDARD 11)
include(GNUInstallDirs)
include(cmake/OneUnit.cmake)
include(cmake/System.cmake)

add_compile_options(-Wall -Wextra -Wshadow
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(WINDROW_SANITIZE)
  add_compile_options(-fsanitize=${WINDROW_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WINDROW_SANITIZE})
endif()

# A room includes only rooms before it. The system's own sources come last, so that in one
# translation unit its headers' macros reach no others.
# The core is what libgc.so.1 shares with libwindrow.
function(windrow_rooms out)
  set(all)
  foreach(room IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${room}/*.c)
    list(APPEND all ${sources})
  endforeach()
  set(${out} ${all} ${WINDROW_SOURCES_OF_${WINDROW_SYSTEM}} PARENT_SCOPE)
endfunction()
windrow_rooms(WINDROW_CORE_SOURCES os report policy heap trace mutator inspect collect api)
windrow_rooms(WINDROW_SOURCES os report policy heap trace mutator inspect collect api containers async)

# What a program that uses the library needs, and what the library's own sources need.
add_library(windrow_headers INTERFACE)
target_include_directories(windrow_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(windrow_headers INTERFACE ${WINDROW_SYSTEM_LIBRARIES})

add_library(windrow_private INTERFACE)
target_include_directories(windrow_private INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(windrow_private INTERFACE ${WINDROW_DEFINITIONS})
target_link_libraries(windrow_private INTERFACE windrow_headers)

windrow_unity(${PROJECT_BINARY_DIR}/windrow_unit.c ${WINDROW_SOURCES})
add_library(windrow_unit OBJECT ${PROJECT_BINARY_DIR}/windrow_unit.c)
target_link_libraries(windrow_unit PRIVATE windrow_private)
set_target_properties(windrow_unit PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_COMPILE_COMMANDS OFF)

add_library(windrow_static STATIC $<TARGET_OBJECTS:windrow_unit>)
add_library(windrow_shared SHARED $<TARGET_OBJECTS:windrow_unit>)
target_link_libraries(windrow_static PUBLIC windrow_headers)
target_link_libraries(windrow_shared PUBLIC windrow_headers)
set_target_properties(windrow_static PROPERTIES OUTPUT_NAME windrow EXPORT_NAME windrow)
set_target_properties(windrow_shared PROPERTIES OUTPUT_NAME windrow EXPORT_NAME shared
  VERSION ${WINDROW_ABI}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH} SOVERSION ${WINDROW_ABI})
# Its signal, fork and thread-exit handlers cannot be taken back, so it is never unloaded.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  target_link_options(windrow_shared PRIVATE LINKER:-z,nodelete)
  target_compile_options(windrow_unit PRIVATE -fno-semantic-interposition)
endif()
add_library(Windrow::windrow ALIAS windrow_static)
add_library(Windrow::shared ALIAS windrow_shared)
include(cmake/SingleFile.cmake)

# As part of another project, only what that project links is built.
if(NOT WINDROW_INSTALL)
  set_target_properties(windrow_unit windrow_static windrow_shared PROPERTIES EXCLUDE_FROM_ALL ON)
  set(only_if_used EXCLUDE_FROM_ALL)
endif()
set(parts uv)
if(WINDROW_SYSTEM STREQUAL linux)
  list(PREPEND parts src/libgc tools)
elseif(WIN32)
  list(PREPEND parts src/libgc)
endif()
foreach(part IN LISTS parts)
  add_subdirectory(${part} ${only_if_used})
endforeach()
if(WINDROW_INSTALL)
  include(cmake/Install.cmake)
endif()
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

if(WINDROW_SYSTEM STREQUAL linux)
  include(cmake/Package.cmake)
endif()
enable_testing()
add_subdirectory(examples)
if(WINDROW_TESTS)
  add_subdirectory(tests)
endif()
if(WINDROW_BENCH)
  add_subdirectory(bench)
endif()
