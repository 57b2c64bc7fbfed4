// A fixed matrix, applied to blocks of replicates.
#pragma once

#include <optional>

#include "gaussadvice/base/tiles.hpp"

namespace gaussadvice {

// Takes a row x to x M. A row's bits do not depend on the block that it comes in.
class RowMap {
 public:
  // `matrix` is square, or is one row that holds a diagonal.
  explicit RowMap(MatrixIn matrix) {
    if (matrix.rows() > 1) {
      dense_.emplace(matrix.rows(), matrix.cols());
      dense_->matrix() = matrix;
      is_lower_ = matrix.isLowerTriangular(0);
    } else if (!(matrix.array() == 1).all()) {
      diagonal_ = matrix.row(0);
    }
  }

  bool is_dense() const { return dense_.has_value(); }
  bool is_identity() const { return !is_dense() && diagonal_.size() == 0; }

  void apply(MatrixOut rows) const {
    if (is_identity()) return;
    if (!is_dense()) {
      rows.array().rowwise() *= diagonal_.array();
      return;
    }
    const Index d = rows.cols();
    Padded given(rows.rows(), d), mapped(rows.rows(), d);
    given.matrix() = rows;
    const auto depth = [&](Index, Index, Index j0, Index) {
      return std::pair{is_lower_ ? j0 : 0, d};
    };
    add_product<Left::kPlain>(given, *dense_, false, depth, mapped);
    rows = mapped.matrix();
  }

 private:
  Eigen::RowVectorXd diagonal_;
  std::optional<Padded> dense_;
  bool is_lower_ = false;
};

}  // namespace gaussadvice
