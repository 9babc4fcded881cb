# The readers and what they call, without the layers that are slow to compile and not reached.
set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB sources CONFIGURE_DEPENDS ${src}/core/*.cpp ${src}/linalg/*.cpp ${src}/neighbors/*.cpp
     ${src}/graph/*.cpp ${src}/diffusion/*.cpp ${src}/retrieval/*.cpp ${src}/io/*.cpp)
add_library(fuzzed STATIC ${sources})
foreach(library twinwalk twinwalk_io)
  get_target_property(links ${library} LINK_LIBRARIES)
  list(REMOVE_ITEM links twinwalk)
  target_link_libraries(fuzzed PUBLIC ${links})
  target_include_directories(fuzzed PUBLIC $<TARGET_PROPERTY:${library},INCLUDE_DIRECTORIES>)
endforeach()
target_compile_definitions(fuzzed PRIVATE $<TARGET_PROPERTY:twinwalk_io,COMPILE_DEFINITIONS>)

add_executable(fuzz fuzz.cpp)
target_link_libraries(fuzz PRIVATE fuzzed)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
