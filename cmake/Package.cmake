# `cpack` in the build directory makes one Debian package of everything that is installed.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME windrow)
set(CPACK_PACKAGE_CONTACT "The Windrow authors")
set(CPACK_PACKAGE_DESCRIPTION "The library, its headers, the windrow command, and a stand-in for the
Boehm collector's libgc.so.1 that programs use only when asked to.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
