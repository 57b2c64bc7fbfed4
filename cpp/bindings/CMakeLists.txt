find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# One whole module per instruction set: two builds in one binary would share Eigen's weak symbols.
set(flags_baseline "")
set(flags_avx2 -mavx2 -mfma -mbmi2)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)

set(GAUSSADVICE_BUILDS native CACHE STRING
  "Instruction sets: native (the best that this CPU runs), all, or a list of baseline, avx2, avx512")
if(GAUSSADVICE_BUILDS STREQUAL "all" OR (GAUSSADVICE_BUILDS STREQUAL "native" AND CMAKE_CROSSCOMPILING))
  set(builds baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND builds avx2 avx512)
  endif()
elseif(GAUSSADVICE_BUILDS STREQUAL "native")
  try_run(status compiled ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/cpp/cmake/print_builds.cpp
    RUN_OUTPUT_VARIABLE runnable)
  string(REGEX MATCH "^[a-z0-9]+" builds "${runnable}")
else()
  set(builds ${GAUSSADVICE_BUILDS})
endif()
message(STATUS "Building the core for: ${builds}")

file(GLOB topics CONFIGURE_DEPENDS register_*.cpp)
# A unity build compiles Eigen and pybind11 once for each group, not for each file. These topics share
# the dense linear algebra, and take about as long as all the others together.
set_source_files_properties(module.cpp ${topics} PROPERTIES UNITY_GROUP passes)
set_source_files_properties(register_fits.cpp register_solvers.cpp register_stack.cpp
  register_matrices.cpp PROPERTIES UNITY_GROUP algebra)

foreach(build IN LISTS builds)
  pybind11_add_module(_core_${build} NO_EXTRAS module.cpp ${topics})
  set_target_properties(_core_${build} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_link_libraries(_core_${build} PRIVATE gaussadvice)
  # Eigen would put temporaries of up to 128 kB on the stack, which is all that a musl thread has.
  target_compile_definitions(_core_${build} PRIVATE
    MODULE_NAME=_core_${build} EIGEN_STACK_ALLOCATION_LIMIT=20480)
  target_compile_options(_core_${build} PRIVATE
    ${flags_${build}} ${GAUSSADVICE_WARNINGS} -fno-math-errno -ffp-contract=fast)
  install(TARGETS _core_${build} DESTINATION .)
endforeach()

python_add_library(_cpu MODULE WITH_SOABI cpu.cpp)
install(TARGETS _cpu DESTINATION .)
