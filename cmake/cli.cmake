twinwalk_find(CLI11 libcli11-dev)
twinwalk_find(nlohmann_json nlohmann-json3-dev)

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/*.cpp)
add_executable(twinwalk_cli ${sources})
set_target_properties(twinwalk_cli PROPERTIES OUTPUT_NAME twinwalk)
target_compile_definitions(twinwalk_cli PRIVATE TWINWALK_VERSION="${PROJECT_VERSION}")
target_compile_options(twinwalk_cli PRIVATE -O0)  # all hot code is in the libraries
target_include_directories(twinwalk_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(twinwalk_cli PRIVATE twinwalk_io $<TARGET_NAME_IF_EXISTS:twinwalk_vision>
                                           fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS twinwalk_cli COMPONENT program)
