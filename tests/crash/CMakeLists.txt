add_library(faulty_file_system STATIC faulty_file_system.cpp unsynced_changes.cpp)
target_link_libraries(faulty_file_system PUBLIC walkit_tools_common)

# Each tool that writes, on a file system that fails: see tests/oracle/harness/faults.py.
foreach(tool IN ITEMS pagediff walload walreplay)
    if(TARGET ${tool}_command)
        add_executable(faulty_${tool} main.cpp)
        target_compile_definitions(faulty_${tool} PRIVATE FAULTY_TOOL=${tool}_tool)
        target_link_libraries(faulty_${tool} PRIVATE faulty_file_system ${tool}_command)
    endif()
endforeach()
