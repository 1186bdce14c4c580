# What `cmake --install`, CPack and the wheel hold. docs/guides/install.md lists it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The component `command`. A wheel has a folder for programs, and one that stands for the prefix.
set(programs ${CMAKE_INSTALL_BINDIR})
set(prefix .)
if(SKBUILD)
  set(programs ${SKBUILD_SCRIPTS_DIR})
  set(prefix ${SKBUILD_DATA_DIR})
endif()
cmake_path(APPEND prefix ${CMAKE_INSTALL_DATADIR} OUTPUT_VARIABLE share)
cmake_path(APPEND prefix ${CMAKE_INSTALL_INCLUDEDIR} OUTPUT_VARIABLE headers)

install(TARGETS samebits DESTINATION ${programs} COMPONENT command)
install(FILES LICENSE NOTICE DESTINATION ${share}/doc/samebits COMPONENT command)
install(FILES completions/samebits.bash RENAME samebits
        DESTINATION ${share}/bash-completion/completions COMPONENT command)
install(FILES completions/_samebits DESTINATION ${share}/zsh/site-functions COMPONENT command)
install(DIRECTORY include/samebits DESTINATION ${headers} COMPONENT command)

# The component `library`. It brings the archives that it was built against, so that a user's tests
# link wherever the package is unpacked.
set(archive_folder ${CMAKE_INSTALL_LIBDIR}/samebits)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/samebits)

add_dependencies(samebits samebits_catch2 samebits_data)  # whoever has built the command can install

set(installed_libraries "")
# In link order.
set(own_libraries catch2 explain gate programs compute files emulator core reference simd data)
list(TRANSFORM own_libraries PREPEND samebits_)
foreach(library IN LISTS own_libraries archives)
  if(TARGET ${library})
    install(TARGETS ${library} DESTINATION ${archive_folder} COMPONENT library)
    list(APPEND installed_libraries "\${samebits_archives}/lib${library}.a")
  elseif(library MATCHES "([^/]+\\.a)$")
    list(APPEND installed_libraries "\${samebits_archives}/${CMAKE_MATCH_1}")
    file(REAL_PATH ${library} archive)
    install(FILES ${archive} RENAME ${CMAKE_MATCH_1}
            DESTINATION ${archive_folder} COMPONENT library)
  else()
    list(APPEND installed_libraries ${library})
  endif()
endforeach()
install(DIRECTORY harness/frontends/catch2/include/samebits DESTINATION ${headers} COMPONENT library)

configure_package_config_file(cmake/samebitsConfig.cmake.in samebitsConfig.cmake
  INSTALL_DESTINATION ${config_folder}
  PATH_VARS archive_folder CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(samebitsConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/samebitsConfig.cmake
              ${PROJECT_BINARY_DIR}/samebitsConfigVersion.cmake
        DESTINATION ${config_folder} COMPONENT library)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME samebits-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
