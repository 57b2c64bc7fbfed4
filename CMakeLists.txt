cmake_minimum_required(VERSION 3.21)
project(gaussadvice VERSION 0.2.0 LANGUAGES CXX)

find_package(Eigen3 3.4 REQUIRED NO_MODULE PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)

add_library(gaussadvice INTERFACE)
add_library(gaussadvice::gaussadvice ALIAS gaussadvice)
target_compile_features(gaussadvice INTERFACE cxx_std_17)
target_include_directories(gaussadvice INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(gaussadvice INTERFACE Eigen3::Eigen Threads::Threads)

# GCC 12 reports its own AVX-512 intrinsics as uninitialised.
set(GAUSSADVICE_WARNINGS -Wall -Wextra -Wpedantic -Wshadow
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized;-Wno-psabi>")
option(GAUSSADVICE_WERROR "Treat compiler warnings as errors" OFF)
if(GAUSSADVICE_WERROR)
  list(APPEND GAUSSADVICE_WARNINGS -Werror)
endif()

include(cpp/cmake/install.cmake)
if(SKBUILD)
  add_subdirectory(cpp/bindings)
endif()

option(GAUSSADVICE_TESTS "Build the C++ tests, which need doctest" OFF)
if(GAUSSADVICE_TESTS)
  enable_testing()
  add_subdirectory(cpp/tests)
endif()
