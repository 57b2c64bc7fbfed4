find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# One whole module per instruction set: two builds in one binary would share Eigen's weak symbols.
set(flags_baseline "")
set(flags_avx2 -mavx2 -mfma -mbmi2)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(GAUSSADVICE_BUILDS baseline avx2 avx512 CACHE STRING "Instruction sets to build for")
else()
  set(GAUSSADVICE_BUILDS baseline CACHE STRING "Instruction sets to build for")
endif()

file(GLOB topics CONFIGURE_DEPENDS register_*.cpp)
foreach(build IN LISTS GAUSSADVICE_BUILDS)
  pybind11_add_module(_core_${build} NO_EXTRAS module.cpp ${topics})
  target_link_libraries(_core_${build} PRIVATE gaussadvice)
  target_compile_definitions(_core_${build} PRIVATE MODULE_NAME=_core_${build})
  target_compile_options(_core_${build} PRIVATE
    ${flags_${build}} ${GAUSSADVICE_WARNINGS} -fno-math-errno -ffp-contract=fast)
  install(TARGETS _core_${build} DESTINATION .)
endforeach()

python_add_library(_cpu MODULE WITH_SOABI cpu.cpp)
install(TARGETS _cpu DESTINATION .)
