#include "common.hpp"
#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/base/triangular.hpp"
#include "gaussadvice/distances/low_rank.hpp"

namespace gaussadvice::bindings {

// x - y is zero only for equal numbers that are finite. Tiles keep both sides in the cache.
static bool is_finite_and_symmetric(MatrixIn matrix) {
  constexpr Index kTile = 32;
  require_square(matrix, matrix.rows());
  for (Index i = 0; i < matrix.rows(); i += kTile)
    for (Index j = 0; j <= i; j += kTile) {
      const Index height = std::min(kTile, matrix.rows() - i);
      const Index width = std::min(kTile, matrix.rows() - j);
      const auto gaps =
          matrix.block(i, j, height, width) - matrix.block(j, i, width, height).transpose();
      if (!(gaps.cwiseAbs().sum() == 0)) return false;
    }
  return true;
}

void register_matrices(py::module_& module) {
  module.def("is_finite_and_symmetric", is_finite_and_symmetric);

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

  module.def("low_rank_distances",
             [](const py::array& array, VectorIn mean, VectorIn precisions, MatrixIn duals) {
               const Index d = mean.size();
               require(array.shape(1) == d && precisions.size() == d && duals.cols() == d,
                       "the widths differ");
               Array distances(array.shape(0));
               auto out = vector_of(distances);
               with_rows(array, [&](const auto& rows) {
                 low_rank_distances(rows, mean, precisions, duals, out, keyboard_interrupt());
               });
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
