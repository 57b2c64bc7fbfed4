#include "common.hpp"
#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/spectrum.hpp"

namespace gaussadvice::bindings {

static Spectrum numpy_eigensolver(const Matrix& symmetric) {
  if (!symmetric.allFinite())
    return {Vector::Constant(symmetric.rows(), NAN),
            Matrix::Constant(symmetric.rows(), symmetric.rows(), NAN)};
  const py::gil_scoped_acquire held;
  const py::tuple result = py::module_::import("numpy.linalg").attr("eigh")(symmetric);
  return {result[0].cast<Vector>(), result[1].cast<Matrix>()};
}

PYBIND11_MODULE(MODULE_NAME, module) {
  large_eigensolver = numpy_eigensolver;
  module.def("available_cpus", available_cpus);
  module.def("swap_thread_limit", [](int limit) { return std::exchange(thread_limit(), limit); });
  register_distances(module);
  register_fits(module);
  register_noise(module);
  register_random(module);
  register_products(module);
  register_solvers(module);
  register_blocks(module);
  register_stack(module);
  register_matrices(module);
  register_study(module);
  register_summaries(module);
  register_testing(module);
}

}  // namespace gaussadvice::bindings
