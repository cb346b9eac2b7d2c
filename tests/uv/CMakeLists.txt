if(NOT TARGET Windrow::uv)
  return()
endif()

add_executable(uv_loop_test loop.c)
target_link_libraries(uv_loop_test PRIVATE windrow_uv_objects windrow_test_support)
add_test(NAME uv.loop COMMAND uv_loop_test)
add_test(NAME uv.kv_server
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/kv_server.py $<TARGET_FILE:kv_server>)
find_program(WINDROW_WRK wrk)
if(WINDROW_WRK)
  add_test(NAME uv.kv_server_under_load COMMAND python3 ${PROJECT_SOURCE_DIR}/bench/async/load.py
    $<TARGET_FILE:kv_server> --mib 8 --seconds 1)
  set_tests_properties(uv.kv_server_under_load PROPERTIES
    ENVIRONMENT WINDROW_OPTIONS=verify TIMEOUT 300)
endif()
set_tests_properties(uv.loop uv.kv_server PROPERTIES TIMEOUT 300)
