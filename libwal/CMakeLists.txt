file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/libwal/api/[^/]*$")
add_library(walkit_core STATIC ${sources})
target_link_libraries(walkit_core PUBLIC walkit_heapfile)

add_subdirectory(api)
