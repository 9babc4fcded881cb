twinwalk_library(twinwalk_vision LAYERS vision)
target_link_libraries(twinwalk_vision PUBLIC twinwalk PRIVATE fmt::fmt hwy::hwy)

# Debian ships OpenCV's CMake files in libopencv-dev, which depends on every module, so the two
# required libraries are located directly.
find_path(TWINWALK_OPENCV opencv2/imgproc.hpp PATH_SUFFIXES opencv4)
twinwalk_require(TWINWALK_OPENCV libopencv-imgproc-dev)
target_include_directories(twinwalk_vision SYSTEM PRIVATE ${TWINWALK_OPENCV})
foreach(module imgproc core)
  find_library(TWINWALK_OPENCV_${module} opencv_${module})
  twinwalk_require(TWINWALK_OPENCV_${module} libopencv-imgproc-dev)
  target_link_libraries(twinwalk_vision PRIVATE ${TWINWALK_OPENCV_${module}})
endforeach()
