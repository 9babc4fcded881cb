cmake_minimum_required(VERSION 3.25)
project(twinwalk VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Better similarities from the data's own neighbourhoods")

option(TWINWALK_TESTS "Build the tests" OFF)
option(TWINWALK_IO "Build twinwalk::io, the file formats and reports" ON)
option(TWINWALK_VISION "Build twinwalk::vision, which needs OpenCV" ON)
option(TWINWALK_CLI "Build the command line, which needs io and vision" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno
                    -ffp-contract=off)  # so that the distance of x to y is that of y to x
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>)  # vectorise at -O2
add_compile_definitions(HWY_WANT_AVX3_DL HWY_DISABLED_TARGETS=HWY_SSSE3)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)

twinwalk_library(twinwalk LAYERS core neighbors graph diffusion retrieval learning metrics)
target_link_libraries(twinwalk PRIVATE fmt::fmt TBB::tbb hwy::hwy hwy::hwy_contrib $<BUILD_INTERFACE:Eigen3::Eigen>)

if(TWINWALK_IO)
  include(cmake/io.cmake OPTIONAL)
endif()
if(TWINWALK_VISION)
  include(cmake/vision.cmake OPTIONAL)
endif()
if(TWINWALK_CLI)
  include(cmake/cli.cmake OPTIONAL)
endif()
if(TWINWALK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TWINWALK_IO)
  add_executable(twinwalk_bench EXCLUDE_FROM_ALL bench/library.cpp)
  target_include_directories(twinwalk_bench PRIVATE src)
  target_link_libraries(twinwalk_bench PRIVATE twinwalk_io fmt::fmt)
endif()
include(cmake/install.cmake)
