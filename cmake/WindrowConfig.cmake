# Gives Windrow::windrow, the static library, and Windrow::shared.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/WindrowTargets.cmake)
