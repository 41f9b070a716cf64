find_package(Catch2 REQUIRED)

# Optimising the tests' own code takes longer than running it.
add_compile_options($<$<CONFIG:Release>:-O1>)

add_library(test_main STATIC unit/main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2 walkit_tools_common)

# One program for each folder of unit/.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
foreach(folder IN LISTS folders)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    if(sources)
        cmake_path(GET folder FILENAME name)
        add_executable(test_${name} ${sources})
        target_link_libraries(test_${name} PRIVATE test_main)
        add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    endif()
endforeach()
target_link_libraries(test_api PRIVATE walkit::wal)

add_subdirectory(${PROJECT_SOURCE_DIR}/examples examples)

add_subdirectory(crash)
add_subdirectory(fuzz)
