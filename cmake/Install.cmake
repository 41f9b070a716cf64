# Everything that `cmake --install` and the Debian package hold.
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/share)
file(MAKE_DIRECTORY ${generated})

get_property(tools GLOBAL PROPERTY WALKIT_TOOLS)
install(TARGETS ${tools})
install(TARGETS walkit_wal EXPORT walkit FILE_SET HEADERS
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

# The shared library hides its dependencies, so the exported target is the whole CMake package.
set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/walkit)
install(EXPORT walkit NAMESPACE walkit:: FILE walkitConfig.cmake DESTINATION ${package_directory})
write_basic_package_version_file(${generated}/walkitConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${generated}/walkitConfigVersion.cmake DESTINATION ${package_directory})

# Relative to the file itself, so that the installed tree can be moved.
file(RELATIVE_PATH pkg_config_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/libwal.pc.in ${generated}/libwal.pc @ONLY)
install(FILES ${generated}/libwal.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

find_program(SCDOC scdoc REQUIRED)
file(GLOB manuals CONFIGURE_DEPENDS man/*.scd)
foreach(manual IN LISTS manuals)
    cmake_path(GET manual STEM LAST_ONLY page)
    string(REGEX MATCH "[0-9]$" section ${page})
    add_custom_command(OUTPUT ${generated}/${page} DEPENDS ${manual} VERBATIM
                       COMMAND ${SCDOC} < ${manual} > ${generated}/${page})
    install(FILES ${generated}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
    list(APPEND documents ${generated}/${page})
endforeach()

set(completer ${PROJECT_SOURCE_DIR}/cmake/completions.awk)
foreach(tool IN LISTS tools)
    set(stem ${generated}/${tool})
    add_custom_command(OUTPUT ${stem}.bash ${stem}.zsh DEPENDS ${tool} ${completer} VERBATIM
        COMMAND ${tool} --help > ${stem}.help
        COMMAND awk -v tool=${tool} -v shell=bash -f ${completer} ${stem}.help > ${stem}.bash
        COMMAND awk -v tool=${tool} -v shell=zsh -f ${completer} ${stem}.help > ${stem}.zsh)
    install(FILES ${stem}.bash RENAME ${tool}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
    install(FILES ${stem}.zsh RENAME _${tool}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
    list(APPEND documents ${stem}.bash ${stem}.zsh)
endforeach()

add_custom_target(walkit_documents ALL DEPENDS ${documents})
add_dependencies(walkit_products walkit_documents)

# A project that includes walkit makes its own packages.
if(NOT PROJECT_IS_TOP_LEVEL)
    return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The walkit project")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/DebianLayout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The tools waldump, walreplay, walrows, walload and pagediff, and the library libwal.")
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
