#include "common.hpp"
#include "gaussadvice/solvers/lasso.hpp"
#include "gaussadvice/solvers/nearest_covariance.hpp"

namespace gaussadvice::bindings {

void register_solvers(py::module_& module) {
  py::class_<SolverReport>(module, "SolverReport", py::module_local())
      .def_readonly("converged", &SolverReport::converged)
      .def_readonly("iterations", &SolverReport::iterations)
      .def_readonly("residual", &SolverReport::residual);

  // None stands for input that is not finite.
  module.def("project_l1", [](VectorIn v, double radius) -> py::object {
    Array projection(v.size());
    auto out = vector_of(projection);
    const double threshold = without_gil([&] { return project_l1(v, radius, out); });
    if (!std::isfinite(threshold)) return py::none();
    return std::move(projection);
  });

  module.def(
      "constrained_lasso",
      [](MatrixIn gram, VectorIn linear, double radius, Vector x, double tolerance, Index most) {
        require_square(gram, linear.size());
        require(x.size() == linear.size(), "the start has the wrong length");
        const SolverReport report = LassoSolver(x.size()).solve(
            gram, linear, radius, x, {tolerance, most}, keyboard_interrupt());
        return std::pair{std::move(x), report};
      },
      WithoutGil());

  module.def("highest_floor", highest_floor);

  module.def(
      "nearest_covariance",
      [](MatrixIn sample, double radius, double floor, double tolerance, Index most) {
        require_square(sample, sample.rows());
        Matrix answer;
        const SolverReport report = nearest_covariance(sample, radius, floor, answer,
                                                       {tolerance, most}, keyboard_interrupt());
        return std::pair{std::move(answer), report};
      },
      WithoutGil());

  module.def(
      "restore_feasibility",
      [](Matrix matrix, double radius, double floor) {
        require_square(matrix, matrix.rows());
        restore_feasibility(matrix, radius, floor);
        return matrix;
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
