twinwalk_library(twinwalk_io LAYERS io report)
target_link_libraries(twinwalk_io PUBLIC twinwalk PRIVATE fmt::fmt ${CMAKE_DL_LIBS})

# Links `library` by absolute path, so that the installed package needs no find_package for it.
function(twinwalk_io_link library header package)
  find_library(TWINWALK_LIB_${library} ${library})
  find_path(TWINWALK_INCLUDE_${library} ${header})
  twinwalk_require(TWINWALK_LIB_${library} ${package})
  twinwalk_require(TWINWALK_INCLUDE_${library} ${package})
  target_link_libraries(twinwalk_io PRIVATE ${TWINWALK_LIB_${library}})
  target_include_directories(twinwalk_io SYSTEM PRIVATE ${TWINWALK_INCLUDE_${library}})
endfunction()

twinwalk_io_link(z zlib.h zlib1g-dev)
twinwalk_io_link(zip zip.h libzip-dev)
twinwalk_io_link(xxhash xxhash.h libxxhash-dev)

find_path(TWINWALK_FAST_FLOAT fast_float/fast_float.h)
twinwalk_require(TWINWALK_FAST_FLOAT libfast-float-dev)

# Configures a library that is loaded with dlopen on first use. Sets <library>_file to its path and
# <library>_name to its soname.
macro(twinwalk_io_open library package)
  find_library(TWINWALK_LIB_${library} ${library})
  twinwalk_require(TWINWALK_LIB_${library} ${package})
  file(REAL_PATH ${TWINWALK_LIB_${library}} ${library}_file)
  string(REGEX MATCH "lib${library}[.]so[.][0-9]+" ${library}_name ${${library}_file})
  target_compile_definitions(twinwalk_io PRIVATE TWINWALK_SONAME_${library}="${${library}_name}")
endmacro()

twinwalk_io_open(matio libmatio-dev)  # linking it would load about 35 more libraries at startup

include(cmake/images.cmake)

if(TWINWALK_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
