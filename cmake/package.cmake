# The Debian package: the program, and the library with its headers and CMake files.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "twinwalk" CACHE STRING "The Maintainer field of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION
    "Re-ranks search results, propagates labels, clusters and segments, all by diffusion on a\ntensor product graph.")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL program library)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libhwy-dev, libtbb-dev")  # to link the library

# dpkg-shlibdeps does not detect matio and libtiff, because they are loaded with dlopen.
if(matio_name)
  string(REPLACE ".so." "" CPACK_DEBIAN_PACKAGE_DEPENDS "${matio_name}, ${tiff_name}")
endif()
include(CPack)
