file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(walkit_heapfile STATIC ${sources})
target_link_libraries(walkit_heapfile
    PUBLIC walkit_settings PkgConfig::CODECS BZip2::BZip2 ${CCTZ_LIBRARY}
    PRIVATE PkgConfig::RAPIDJSON PkgConfig::REMOTE PkgConfig::ICU)
