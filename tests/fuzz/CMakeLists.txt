file(GLOB targets CONFIGURE_DEPENDS fuzz_*.cpp)
add_library(fuzz_targets OBJECT ${targets} targets.cpp memory_file_system.cpp libfuzzer_entry.cpp)
target_link_libraries(fuzz_targets PUBLIC pagediff_command)

add_executable(fuzz_replay replay_main.cpp record_seeds.cpp)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)

if(WALKIT_SANITIZE MATCHES "fuzzer")
    add_executable(fuzz)
    target_link_libraries(fuzz PRIVATE fuzz_targets)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
