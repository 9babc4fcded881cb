twinwalk_find(Eigen3 libeigen3-dev)

# twinwalk_library(NAME LAYERS directory...) adds a static library from those subdirectories of
# src/. It is exported in the namespace twinwalk::, without the "twinwalk_" prefix.
function(twinwalk_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LAYERS)
  list(TRANSFORM arg_LAYERS REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_LAYERS})
  string(REPLACE "twinwalk_" "" name ${target})
  add_library(${target} STATIC ${sources})
  add_library(twinwalk::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  install(TARGETS ${target} EXPORT twinwalk COMPONENT library)
endfunction()
