// Cholesky factors and inverses on the tile kernel, which allocate nothing.
#pragma once

#include <cmath>

#include "gaussadvice/base/tiles.hpp"

namespace gaussadvice {

// A = U'U. Each band of eight rows gets all earlier rows' contributions in one tile product.
class Cholesky {
 public:
  explicit Cholesky(Index dimension)
      : upper_(dimension, dimension), sums_(dimension, dimension), reciprocals_(dimension) {}

  // Reads the upper triangle. Returns false unless the matrix is positive definite.
  template <class Symmetric>
  bool factor(const Symmetric& matrix) {
    const Index d = upper_.rows();
    sums_.clear();
    for (Index band = 0; band < d; band += kPadding) {
      add_band(
          upper_, upper_, band, band, d, [band](Index) { return std::pair{Index{0}, band}; },
          sums_);
      const Index width = round_up(d, kPadding) - band;
      for (Index i = band; i < std::min(band + kPadding, d); ++i) {
        Segment row(upper_.row(i) + band, width);
        row.head(d - band) = matrix.row(i).tail(d - band);
        row -= Segment(sums_.row(i) + band, width);
        for (Index k = band; k < i; ++k)
          row -= upper_.row(k)[i] * Segment(upper_.row(k) + band, width);
        if (!(row[i - band] > 0)) return false;
        row *= reciprocals_[i] = 1 / std::sqrt(row[i - band]);
        row.head(i - band).setZero();
      }
    }
    return true;
  }

  const Padded& upper() const { return upper_; }
  double log_determinant() const { return -2 * reciprocals_.array().log().sum(); }

  // out = U'^-1, the lower-triangular map that whitens. Its upper triangle must be zero already.
  void invert_root(Padded& out) {
    const Index d = upper_.rows();
    sums_.clear();
    for (Index band = 0; band < d; band += kPadding) {
      add_band(upper_, out, band, 0, band, [band](Index j) { return std::pair{j, band}; }, sums_);
      const Index width = band + kPadding;
      for (Index i = band; i < std::min(width, d); ++i) {
        Segment row(out.row(i), width);
        row = Segment(sums_.row(i), width);
        for (Index k = band; k < i; ++k) row += upper_.row(k)[i] * Segment(out.row(k), width);
        row[i] = -1;
        row *= -reciprocals_[i];
      }
    }
  }

 private:
  using Segment = Eigen::Map<Eigen::RowVectorXd, Eigen::Aligned64>;
  Padded upper_, sums_;
  Vector reciprocals_;
};

// Whether matrix + diag(shift) is positive definite.
inline bool is_definite(Matrix matrix, VectorIn shift) {
  matrix.diagonal() += shift;
  return Cholesky(matrix.rows()).factor(matrix);
}

}  // namespace gaussadvice
