# The dependencies of the core library. The installed package configuration includes this file too.

# Fails unless the variable named by `found` is true. `package` is the Debian package to install.
function(twinwalk_require found package)
  if(NOT ${found})
    message(FATAL_ERROR "twinwalk requires the system package ${package}: "
                        "sudo apt-get install ${package}. packages.txt lists all dependencies.")
  endif()
endfunction()

# Calls find_package(name ...), and fails as twinwalk_require does if it is not found.
macro(twinwalk_find name package)
  find_package(${name} QUIET ${ARGN})
  twinwalk_require(${name}_FOUND ${package})
endmacro()

twinwalk_find(fmt libfmt-dev)
twinwalk_find(TBB libtbb-dev)
twinwalk_find(hwy libhwy-dev)
