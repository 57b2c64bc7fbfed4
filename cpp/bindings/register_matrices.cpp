#include "common.hpp"
#include "gaussadvice/base/cholesky.hpp"

namespace gaussadvice::bindings {

void register_matrices(py::module_& module) {
  module.def("is_finite_and_symmetric", [](MatrixIn matrix) {
    require_square(matrix, matrix.rows());
    return std::isfinite((matrix.array() * 0).sum()) && matrix == matrix.transpose();
  });

  module.def(
      "is_semidefinite",
      [](MatrixIn matrix, double slack) {
        require_square(matrix, matrix.rows());
        return is_definite(matrix, (slack * matrix.diagonal().array().abs() + 1e-300).matrix());
      },
      WithoutGil());

  // The lower factor, its inverse, and the trace of the inverse correlation matrix.
  module.def(
      "cholesky",
      [](MatrixIn matrix) -> std::optional<std::tuple<Matrix, Matrix, double>> {
        const Index d = matrix.rows();
        require_square(matrix, d);
        Cholesky cholesky(d);
        if (!cholesky.factor(matrix)) return std::nullopt;
        Padded inverse(d, d);
        cholesky.invert_root(inverse);
        double trace = 0;
        for (Index i = 0; i < d; ++i) trace += inverse.matrix().row(i).cwiseAbs2().dot(matrix.diagonal());
        return std::tuple{Matrix(cholesky.upper().matrix().transpose()), Matrix(inverse.matrix()), trace};
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
