// The Cholesky factor of a Gram matrix's principal submatrix, as coordinates come and go.
#pragma once

#include <algorithm>
#include <cmath>

#include "gaussadvice/base/types.hpp"

namespace gaussadvice {

// L L' is the submatrix on the members, with L lower triangular (size by size).
// Each change costs O(size^2). Only the constructor allocates.
class Face {
 public:
  explicit Face(Index capacity) : factor_(capacity, capacity), members_(capacity) {}

  Index size() const { return size_; }
  Index member(Index k) const { return members_[k]; }
  void clear() { size_ = 0; }

  // Appends coordinate j of `gram` (d by d). A ridge, and at least `least_pivot`, keep a singular
  // face solvable.
  void add(MatrixIn gram, Index j, double least_pivot) {
    constexpr double kRelativeRidge = 1e-12;
    Eigen::Map<Vector> row(&factor_(size_, 0), size_);
    for (Index k = 0; k < size_; ++k) row[k] = gram(j, members_[k]);
    solve_lower(row);
    const double ridge = kRelativeRidge * gram(j, j) + least_pivot;
    factor_(size_, size_) = std::sqrt(std::max(gram(j, j) - row.squaredNorm(), 0.0) + ridge);
    members_[size_] = j;
    ++size_;
  }

  // Removes the k-th member; later ones move up by one.
  void remove(Index k) {
    --size_;
    for (Index i = k; i < size_; ++i) {
      members_[i] = members_[i + 1];
      factor_.row(i).head(i + 2) = factor_.row(i + 1).head(i + 2);
    }
    for (Index j = k; j < size_; ++j) {  // Givens rotations clear the superdiagonal.
      const double length = std::hypot(factor_(j, j), factor_(j, j + 1));
      const double cosine = factor_(j, j) / length;
      const double sine = factor_(j, j + 1) / length;
      for (Index i = j; i < size_; ++i) {
        const double left = factor_(i, j);
        const double right = factor_(i, j + 1);
        factor_(i, j) = cosine * left + sine * right;
        factor_(i, j + 1) = cosine * right - sine * left;
      }
    }
  }

  // v <- L^-1 v.
  void solve_lower(VectorOut v) const {
    for (Index i = 0; i < v.size(); ++i)
      v[i] = (v[i] - factor_.row(i).head(i).dot(v.head(i))) / factor_(i, i);
  }

  // v <- L'^-1 v.
  void solve_upper(VectorOut v) const {
    for (Index i = v.size() - 1; i >= 0; --i) {
      v[i] /= factor_(i, i);
      v.head(i) -= v[i] * factor_.row(i).head(i).transpose();
    }
  }

 private:
  Matrix factor_;
  IndexVector members_;
  Index size_ = 0;
};

}  // namespace gaussadvice
