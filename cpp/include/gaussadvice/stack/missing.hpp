// The expectation step for Gaussian rows with missing cells.
#pragma once

#include <Eigen/Cholesky>
#include <vector>

#include "gaussadvice/base/types.hpp"

namespace gaussadvice {

// Replaces each NaN in `offsets` (n by d, from the mean) by its expectation given the rest of its
// row. Returns the sum over the rows of weight times the covariance that those cells keep.
// With m the missing cells and o the others, that covariance is C = precision(m, m)^-1, and the
// expectation is -C precision(m, o) offsets(o).
inline Matrix fill_missing_cells(Eigen::Ref<Matrix> offsets, VectorIn weights, MatrixIn precision) {
  const Index d = offsets.cols();
  Matrix uncertainty = Matrix::Zero(d, d), kept;
  std::vector<Index> missing, previous;
  Vector pull;
  for (Index i = 0; i < offsets.rows(); ++i) {
    auto row = offsets.row(i);
    missing.clear();
    for (Index j = 0; j < d; ++j)
      if (std::isnan(row[j])) missing.push_back(j);
    const Index size = static_cast<Index>(missing.size());
    if (size == 0) continue;
    if (missing != previous) {  // A sensor that is off blanks the same cells of many rows.
      const Matrix block = precision(missing, missing);
      kept = block.ldlt().solve(Matrix::Identity(size, size));
      previous = missing;
    }
    for (const Index j : missing) row[j] = 0;
    pull.resize(size);
    for (Index a = 0; a < size; ++a) pull[a] = precision.row(missing[a]).dot(row);
    for (Index a = 0; a < size; ++a) {
      row[missing[a]] = -kept.row(a).dot(pull);
      for (Index b = 0; b < size; ++b)
        uncertainty(missing[a], missing[b]) += weights[i] * kept(a, b);
    }
  }
  mirror_lower(uncertainty);
  return uncertainty;
}

}  // namespace gaussadvice
