file(GLOB targets CONFIGURE_DEPENDS fuzz_*.cpp)
add_library(fuzz_targets OBJECT ${targets} targets.cpp memory_file_system.cpp libfuzzer_entry.cpp)
target_link_libraries(fuzz_targets PUBLIC pagediff_command)

file(GLOB fixtures CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fixtures/[0-9]*.tar.zst)
list(SORT fixtures COMPARE NATURAL)
list(GET fixtures -1 newest_fixture)
set_source_files_properties(fuzz_expressions.cpp
    PROPERTIES COMPILE_DEFINITIONS WALKIT_NEWEST_FIXTURE="${newest_fixture}")

add_executable(fuzz_replay replay_main.cpp record_seeds.cpp)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)

if(WALKIT_SANITIZE MATCHES "fuzzer")
    add_executable(fuzz)
    target_link_libraries(fuzz PRIVATE fuzz_targets)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
