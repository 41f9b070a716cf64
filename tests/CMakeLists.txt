find_package(Catch2 REQUIRED)

# Optimising the tests' own code takes longer than running it.
add_compile_options($<$<CONFIG:Release>:-O1>)

# Catch's runner is large and does none of the work.
add_library(catch_runner OBJECT unit/main.cpp)
target_link_libraries(catch_runner PUBLIC Catch2::Catch2 walkit_settings)
target_compile_options(catch_runner PRIVATE -O0)

file(GLOB sources CONFIGURE_DEPENDS unit/*/*.cpp)
# The shared library hides the wording of its messages.
add_executable(unit_tests ${sources} ${PROJECT_SOURCE_DIR}/libwal/api/wording.cpp)
target_link_libraries(unit_tests PRIVATE catch_runner walkit_tools_common walkit::wal)
include(Catch)
catch_discover_tests(unit_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples)
add_executable(api_driver api/api_driver.cpp)
target_link_libraries(api_driver PRIVATE walkit::wal walkit_settings)

add_subdirectory(crash)
add_subdirectory(fuzz)
