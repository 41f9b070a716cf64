file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(walkit_wal SHARED ${sources})
add_library(walkit::wal ALIAS walkit_wal)
add_dependencies(walkit_products walkit_wal)

# SOVERSION changes only if a program built against an older library would break.
set_target_properties(walkit_wal PROPERTIES
    OUTPUT_NAME wal EXPORT_NAME wal SOVERSION 1 VERSION 1.1.0
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
file(GLOB headers CONFIGURE_DEPENDS include/wal/*.h)
target_sources(walkit_wal PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${headers})
target_compile_features(walkit_wal PUBLIC cxx_std_20)
target_compile_definitions(walkit_wal PRIVATE WALKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(walkit_wal PRIVATE walkit_core)
target_link_options(walkit_wal PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined)
