# Installs the package, builds examples/scheme against it, and runs that project's own tests.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set(flags ${CMAKE_C_FLAGS})
if(WINDROW_SANITIZE)
  string(APPEND flags " -fsanitize=${WINDROW_SANITIZE} -fno-sanitize-recover=all")
endif()

add_test(NAME scheme.install
  COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
add_test(NAME scheme.project COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${PROJECT_SOURCE_DIR}/examples/scheme ${CMAKE_CURRENT_BINARY_DIR}/build
  --build-generator ${CMAKE_GENERATOR} --build-noclean
  --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_C_COMPILER=${CMAKE_C_COMPILER}
    -DCMAKE_C_FLAGS=${flags}
  --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure)
set_tests_properties(scheme.install PROPERTIES FIXTURES_SETUP scheme_package)
set_tests_properties(scheme.project PROPERTIES FIXTURES_REQUIRED scheme_package TIMEOUT 600)
