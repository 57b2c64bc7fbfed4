find_package(doctest REQUIRED)

function(add_core_test name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE gaussadvice doctest::doctest)
  target_compile_definitions(${name} PRIVATE DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN)
  target_compile_options(${name} PRIVATE ${GAUSSADVICE_WARNINGS})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_core_test(kernels)
add_core_test(fits)
add_core_test(threads)
add_core_test(allocation)
