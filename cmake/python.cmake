# Builds the extension module and symlinks the Python sources next to it, so that the package is
# importable from python/ in the build directory. Python_EXECUTABLE must have nanobind installed, as
# pip's build environment and build/venv do.
if(NOT TARGET twinwalk_io OR NOT TARGET twinwalk_vision)
  message(FATAL_ERROR "TWINWALK_PYTHON requires TWINWALK_IO and TWINWALK_VISION")
endif()
twinwalk_find(Python python3-dev 3.10 COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/twinwalk)
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cpp)
nanobind_add_module(twinwalk_python NB_DOMAIN twinwalk NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(twinwalk_python PROPERTIES OUTPUT_NAME _core
                                                 LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(twinwalk_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(twinwalk_python PRIVATE TWINWALK_VERSION="${PROJECT_VERSION}")
target_link_libraries(twinwalk_python PRIVATE twinwalk_io twinwalk_vision fmt::fmt)
target_link_options(twinwalk_python PRIVATE LINKER:--exclude-libs,ALL)

file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/twinwalk/*.*)
file(MAKE_DIRECTORY ${package})
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS twinwalk_python DESTINATION twinwalk COMPONENT python)
  install(TARGETS twinwalk_cli DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
endif()

# Bundles two libraries that auditwheel omits: matio, which is loaded with dlopen, and X11, which
# Debian's OpenCV links and auditwheel assumes to be present on every system.
if(SKBUILD AND TWINWALK_BUNDLE)
  install(FILES ${matio_file} DESTINATION twinwalk.libs RENAME ${matio_name} COMPONENT python)
  find_library(TWINWALK_X11 libX11.so.6)
  if(TWINWALK_X11)
    file(REAL_PATH ${TWINWALK_X11} x11_file)
    install(FILES ${x11_file} DESTINATION twinwalk.libs RENAME libX11.so.6 COMPONENT python)
  endif()
endif()
