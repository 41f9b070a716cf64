# A project of its own:  cmake -S examples -B DIR -DCMAKE_PREFIX_PATH=WHERE-WALKIT-IS-INSTALLED
cmake_minimum_required(VERSION 3.16)
project(walkit_examples LANGUAGES CXX)

if(NOT TARGET walkit::wal)
    find_package(walkit REQUIRED)
endif()

foreach(example count_records follow_commits write_frozen replay_to_lsn load_csv print_table
                print_changes verify)
    add_executable(${example} ${example}.cpp)
    target_link_libraries(${example} PRIVATE walkit::wal $<TARGET_NAME_IF_EXISTS:walkit_settings>)
endforeach()
