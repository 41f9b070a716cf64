file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(walkit_core STATIC ${sources})
target_link_libraries(walkit_core PUBLIC walkit_heapfile)
