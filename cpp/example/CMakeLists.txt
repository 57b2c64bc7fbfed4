cmake_minimum_required(VERSION 3.21)
project(gaussadvice_example LANGUAGES CXX)

find_package(gaussadvice REQUIRED)
add_executable(example example.cpp)
target_link_libraries(example PRIVATE gaussadvice::gaussadvice)
