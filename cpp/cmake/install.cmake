# Installs the core as a CMake package, with the Eigen that it was built against beside it.
include(CMakePackageConfigHelpers)

set(package_dir share/cmake/gaussadvice)
write_basic_package_version_file(gaussadviceConfigVersion.cmake
  COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(TARGETS gaussadvice EXPORT gaussadviceTargets)
install(EXPORT gaussadviceTargets NAMESPACE gaussadvice:: DESTINATION ${package_dir})
install(FILES cpp/cmake/gaussadviceConfig.cmake ${PROJECT_BINARY_DIR}/gaussadviceConfigVersion.cmake
  DESTINATION ${package_dir})
install(DIRECTORY cpp/include/gaussadvice DESTINATION include)

get_target_property(eigen_headers Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
install(DIRECTORY ${eigen_headers}/Eigen DESTINATION include/eigen3)
install(DIRECTORY ${Eigen3_DIR}/ DESTINATION share/eigen3/cmake)
install(DIRECTORY licenses/ DESTINATION share/eigen3/licenses)
