cmake_minimum_required(VERSION 3.25)
project(rings LANGUAGES CXX)

find_package(twinwalk 0.1 REQUIRED)
add_executable(rings rings.cpp)
target_link_libraries(rings PRIVATE twinwalk::twinwalk)
