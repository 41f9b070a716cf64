# Another project, which takes walkit from a git URL. `./dev tsan` builds it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

include(FetchContent)
set(WALKIT_INSTALL ON)
FetchContent_Declare(walkit GIT_REPOSITORY ${URL} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(walkit)

add_executable(count_records ${walkit_SOURCE_DIR}/examples/count_records.cpp)
target_link_libraries(count_records PRIVATE walkit::wal)
