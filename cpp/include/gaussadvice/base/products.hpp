// Products of whole matrices on the tile kernel, which is faster than Eigen's at every size.
#pragma once

#include "gaussadvice/base/tiles.hpp"

namespace gaussadvice {

template <class Expression>
Padded padded(const Expression& matrix) {
  Padded copy(matrix.rows(), matrix.cols());
  copy.matrix() = matrix;
  return copy;
}

// a' b. With `symmetric`, the caller knows that it is, and half of it is computed.
inline Padded transposed_product(const Padded& a, const Padded& b, bool symmetric = false) {
  Padded product(a.columns(), b.columns());
  const auto depth = [&](Index, Index, Index, Index) { return std::pair{Index{0}, a.rows()}; };
  add_product(a, b, symmetric, depth, product);
  if (symmetric) mirror_lower(product.matrix());
  return product;
}

// outer' * inner * outer, for a symmetric `inner`.
inline Matrix sandwich(const Padded& outer, MatrixIn inner) {
  return transposed_product(transposed_product(padded(inner), outer), outer, true).matrix();
}

// The lower triangle of out = upper' * inner * upper, for a symmetric `inner` and an upper
// triangular `upper`. `half` is scratch space.
inline void upper_sandwich(const Padded& upper, const Padded& inner, Padded& half, Padded& out) {
  const Index d = upper.rows();
  half.clear();
  out.clear();
  // Only the upper triangle of half = inner * upper is needed.
  const auto above = [d](Index first_row, Index, Index, Index end_column) {
    return std::pair{Index{0}, first_row < end_column ? std::min(end_column, d) : 0};
  };
  add_product(inner, upper, false, above, half);
  const auto triangle = [d](Index, Index, Index, Index end_column) {
    return std::pair{Index{0}, std::min(end_column, d)};
  };
  add_product(half, upper, true, triangle, out);
}

}  // namespace gaussadvice
