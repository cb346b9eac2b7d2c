if(NOT CMAKE_CROSSCOMPILING)
  add_test(NAME unlimited_stack
    COMMAND sh -c "ulimit -s unlimited || exit 77; exec \"$0\"" $<TARGET_FILE:platforms_basics_test>)
  set_tests_properties(unlimited_stack PROPERTIES SKIP_RETURN_CODE 77)
endif()
