cmake_minimum_required(VERSION 3.25)
project(walkit VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Read, write and replay PostgreSQL's write-ahead log with no server")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(BUILD_TESTING "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WALKIT_INSTALL "Install the tools, their manual and the library" ${PROJECT_IS_TOP_LEVEL})
option(WALKIT_WERROR "Treat warnings as errors" OFF)
set(WALKIT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

# Each folder as one unit: a full build is quicker, and the hot paths inline across files.
if(NOT DEFINED CMAKE_UNITY_BUILD)
    set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(Boost REQUIRED COMPONENTS program_options)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET libzstd liblz4 libarchive libbrotlidec
                  zlib liblzma libisal)
pkg_check_modules(REMOTE REQUIRED IMPORTED_TARGET libcurl libcrypto pugixml)
pkg_check_modules(ICU REQUIRED IMPORTED_TARGET icu-i18n)
find_package(BZip2 REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)
pkg_check_modules(RAPIDJSON REQUIRED IMPORTED_TARGET RapidJSON)

add_library(walkit_settings INTERFACE)
target_include_directories(walkit_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(walkit_settings INTERFACE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wold-style-cast
    -Wnon-virtual-dtor -Wno-missing-field-initializers $<$<BOOL:${WALKIT_WERROR}>:-Werror>)
target_link_libraries(walkit_settings INTERFACE fmt::fmt Threads::Threads)

# When it optimises, GCC 12 raises these falsely inside its own string and vector.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(walkit_settings INTERFACE
        -Wno-restrict -Wno-array-bounds -Wno-stringop-overread -Wno-stringop-overflow)
endif()
# GCC would remark on a change that its version 4.6 made to the passing of aligned arguments.
target_compile_options(walkit_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)

if(WALKIT_SANITIZE)
    add_compile_options(-fsanitize=${WALKIT_SANITIZE} -fno-sanitize-recover=all -Og -g1
                        -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
    add_link_options(-fsanitize=${WALKIT_SANITIZE})
endif()

# What gets installed, without the tests.
add_custom_target(walkit_products)

add_subdirectory(heapfile)
add_subdirectory(libwal)
add_subdirectory(tools)
if(WALKIT_INSTALL)
    include(cmake/Install.cmake)
endif()
if(BUILD_TESTING AND PROJECT_IS_TOP_LEVEL)
    enable_testing()
    add_subdirectory(tests)
endif()

if(CMAKE_UNITY_BUILD)
    include(cmake/UniteByFolder.cmake)
    walkit_unite_by_folder(${PROJECT_SOURCE_DIR})
    # GCC takes the sources of a unit for headers, where private types would be a mistake.
    target_compile_options(walkit_settings INTERFACE
        $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
