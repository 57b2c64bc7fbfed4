#include "common.hpp"
#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/base/triangular.hpp"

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

  module.def("squared_distances", [](const py::array& array, VectorIn mean, MatrixIn lower) {
    require_square(lower, mean.size());
    require(array.shape(1) == mean.size(), "the rows have the wrong width");
    Array distances(array.shape(0));
    const auto store = [out = distances.mutable_data()](Index i, const auto& row) {
      out[i] = row.squaredNorm();
    };
    with_rows(array,
              [&](const auto& rows) { map_rows(rows, mean, lower, store, keyboard_interrupt()); });
    return distances;
  });

  // The lower factor and its inverse.
  module.def(
      "cholesky",
      [](MatrixIn matrix) -> std::optional<std::pair<Matrix, Matrix>> {
        const Index d = matrix.rows();
        require_square(matrix, d);
        Cholesky cholesky(d);
        if (!cholesky.factor(matrix)) return std::nullopt;
        Padded inverse(d, d);
        cholesky.invert_root(inverse);
        return std::pair{Matrix(cholesky.upper().matrix().transpose()), Matrix(inverse.matrix())};
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
