include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/twinwalk)
configure_file(cmake/twinwalk-config.cmake.in twinwalk-config.cmake @ONLY)
write_basic_package_version_file(twinwalk-config-version.cmake COMPATIBILITY SameMajorVersion)

install(DIRECTORY include/twinwalk TYPE INCLUDE COMPONENT library)
install(EXPORT twinwalk NAMESPACE twinwalk:: FILE twinwalk-targets.cmake
        DESTINATION ${package_dir} COMPONENT library)
install(FILES cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/twinwalk-config.cmake
              ${PROJECT_BINARY_DIR}/twinwalk-config-version.cmake
        DESTINATION ${package_dir} COMPONENT library)
