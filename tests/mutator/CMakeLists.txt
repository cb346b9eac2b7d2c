# A static program loads no libraries.
if(NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-static")
  add_library(late_library MODULE late_library.c)
  add_dependencies(mutator_automatic_roots_test late_library)
  target_compile_definitions(mutator_automatic_roots_test PRIVATE
    LATE_LIBRARY="$<TARGET_FILE:late_library>")
endif()
