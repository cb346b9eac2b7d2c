if(CMAKE_CROSSCOMPILING OR WINDROW_SANITIZE)
  return()
endif()

if(TARGET windrow_uv)
  set(uv $<TARGET_FILE:windrow_uv> -luv)
endif()
add_test(NAME docs.samples COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/samples.py
  ${PROJECT_SOURCE_DIR} ${CMAKE_C_COMPILER} -I${PROJECT_SOURCE_DIR}/include
  ${uv} $<TARGET_FILE:windrow_static> -pthread -lm)
add_test(NAME docs.reference
  COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/reference.py ${PROJECT_SOURCE_DIR})
