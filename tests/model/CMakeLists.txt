# The model is a library, because the fuzzer drives it too.
add_library(windrow_model STATIC
  audit.c ballast.c fibers.c graph.c heckler.c inside.c kinds.c objects.c roots.c run.c
  shuffle.c steps.c weak.c)
target_link_libraries(windrow_model PUBLIC windrow_test_support)

add_executable(model main.c)
target_link_libraries(model PRIVATE windrow_model)
if(WINDROW_SANITIZE)
  set(fewer --programs 18 --steps 1000)
endif()
add_test(NAME model COMMAND model ${fewer})
set_tests_properties(model PROPERTIES TIMEOUT 600 LABELS sanitize)
