// What the Cholesky factor of a positive definite matrix A = L L' gives cheaply. Each function
// takes a `Cholesky` whose `factor` has succeeded.
#pragma once

#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/base/products.hpp"

namespace gaussadvice {

// L^-1.
inline Padded inverse_root(Cholesky& cholesky) {
  const Index d = cholesky.upper().rows();
  Padded inverse(d, d);
  cholesky.invert_root(inverse);
  return inverse;
}

// A^-1.
inline Matrix inverse_of(Cholesky& cholesky) {
  const Padded root = inverse_root(cholesky);
  const Index d = root.rows();
  Padded inverse(d, d);
  const auto nonzero = [d](Index first_row, Index, Index, Index) {
    return std::pair{first_row, d};
  };
  add_product(root, root, true, nonzero, inverse);
  mirror_lower(inverse.matrix());
  return inverse.matrix();
}

// L^-1 symmetric L^-T.
inline Matrix relative_to(Cholesky& cholesky, MatrixIn symmetric) {
  const Padded upper = padded(inverse_root(cholesky).matrix().transpose());
  Padded half(upper.rows(), upper.rows()), relative = half;
  upper_sandwich(upper, padded(symmetric), half, relative);
  mirror_lower(relative.matrix());
  return relative.matrix();
}

// A^-1 b.
inline Vector solved(const Cholesky& cholesky, Vector b) {
  const auto upper = cholesky.upper().matrix();
  const Index d = b.size();
  for (Index i = 0; i < d; ++i) {
    b[i] /= upper(i, i);
    b.tail(d - i - 1) -= b[i] * upper.row(i).tail(d - i - 1).transpose();
  }
  for (Index i = d - 1; i >= 0; --i)
    b[i] = (b[i] - upper.row(i).tail(d - i - 1).dot(b.tail(d - i - 1))) / upper(i, i);
  return b;
}

}  // namespace gaussadvice
