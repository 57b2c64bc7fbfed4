#include "common.hpp"
#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/spectrum.hpp"

namespace gaussadvice::bindings {

static Spectrum numpy_eigensolver(const Matrix& symmetric) {
  if (!symmetric.allFinite())
    return {Vector::Constant(symmetric.rows(), NAN),
            Matrix::Constant(symmetric.rows(), symmetric.rows(), NAN)};
  const GilHeld held;
  const py::tuple result = call_python("numpy.linalg", "eigh", symmetric);
  return {result[0].cast<Vector>(), result[1].cast<Matrix>()};
}

// loky also knows of a container's quota. Importing it takes tens of milliseconds, so it is asked
// only when a loop is large enough to share out, and again only if the affinity has changed.
static int loky_cpu_count() {
  static std::atomic<int> allowed_when_asked{0}, answer{1};
  const int allowed = allowed_cpus();
  if (allowed_when_asked != allowed) {
    const GilHeld held;
    try {
      answer = call_python("loky", "cpu_count").cast<int>();
    } catch (const py::error_already_set& error) {
      // loky cannot be imported once the main thread has ended, but other threads may still work.
      if (!error.matches(PyExc_RuntimeError)) throw;
      answer = allowed;
    }
    allowed_when_asked = allowed;
  }
  return answer;
}

PYBIND11_MODULE(MODULE_NAME, module) {
  large_eigensolver = numpy_eigensolver;
  available_cpus = loky_cpu_count;
  module.def("available_cpus", loky_cpu_count);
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
