# Debian builds cmocka neither for musl nor for its cross compilers. The header suits any target, and
# cmocka_stand_in.c has the few functions behind it that the tests call.
find_file(WINDROW_CMOCKA_HEADER cmocka.h HINTS /usr/include REQUIRED NO_CMAKE_FIND_ROOT_PATH)
configure_file(${WINDROW_CMOCKA_HEADER} cmocka/cmocka.h COPYONLY)

add_library(cmocka_stand_in STATIC ${CMAKE_CURRENT_LIST_DIR}/cmocka_stand_in.c)
target_include_directories(cmocka_stand_in SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/cmocka)
set(WINDROW_CMOCKA cmocka_stand_in)
