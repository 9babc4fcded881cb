twinwalk_find(GTest libgmock-dev CONFIG)

# One executable per layer, built from that directory's *_test.cpp files.
function(twinwalk_tests layer library)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*_test.cpp)
  if(NOT sources OR NOT TARGET ${library})
    return()
  endif()
  add_executable(${layer}_tests ${sources})
  target_compile_options(${layer}_tests PRIVATE -O0)  # the work is done in the library
  target_compile_definitions(${layer}_tests PRIVATE TWINWALK_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
  target_include_directories(${layer}_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${layer}_tests PRIVATE ${library} twinwalk fmt::fmt hwy::hwy
                                               GTest::gmock GTest::gtest_main)
  add_test(NAME ${layer} COMMAND ${layer}_tests)
endfunction()

foreach(layer core linalg neighbors graph diffusion retrieval learning metrics)
  twinwalk_tests(${layer} twinwalk)
endforeach()
twinwalk_tests(io twinwalk_io)
twinwalk_tests(vision twinwalk_vision)

# A separate project finds the installed package, links it and runs.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  set(prefix ${CMAKE_CURRENT_BINARY_DIR}/installed)
  add_test(NAME install COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR}
                                --component library --prefix ${prefix})
  add_test(NAME downstream COMMAND ${CMAKE_CTEST_COMMAND}
           --build-and-test ${PROJECT_SOURCE_DIR}/examples/cmake ${prefix}-example
           --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${prefix}
           --test-command rings)
  set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)
  set_tests_properties(downstream PROPERTIES FIXTURES_REQUIRED installed)
endif()
