// Whole batches of replicates of the empirical mean and covariance.
#pragma once

#include "gaussadvice/distances/gaussian_distance.hpp"
#include "gaussadvice/random/wishart.hpp"
#include "gaussadvice/study/replicates.hpp"

namespace gaussadvice {

namespace detail {

// Compares N(0, I) with the estimate N(shift, B B' / degrees), for a lower-triangular B. Only the
// constructor allocates.
class StandardErrors {
 public:
  StandardErrors(Index d, double degrees, bool has_tv)
      : d_(d),
        degrees_(degrees),
        variances_(d),
        solved_(d, d + 1),
        transposed_(has_tv ? d : 0, d),
        gram_(has_tv ? d : 0, d),
        distance_(has_tv ? d : 1) {}

  // Call this first.
  double kl_divergence(const Padded& root, VectorIn shift) {
    variances_ = root.matrix().diagonal().array().square() / degrees_;
    log_determinant_ = variances_.log().sum();
    const double trace = degrees_ * solved_energy(root, shift);
    return (trace - static_cast<double>(d_) + log_determinant_) / 2;
  }

  double total_variation(const Padded& root, VectorIn shift) {
    transposed_.matrix() = root.matrix().transpose() * (1 / std::sqrt(degrees_));
    gram_.clear();
    const auto upper = [this](Index, Index, Index, Index j1) {
      return std::pair{Index{0}, std::min(j1, d_)};
    };
    add_product(transposed_, transposed_, true, upper, gram_);
    return distance_(shift, gram_.matrix(), log_determinant_);
  }

 private:
  // The squared norm of B^-1 [shift, I], by substitution: a register of columns at a time, and
  // kRows rows at a time so that they share each load. Both are padded with zeros to whole blocks.
  double solved_energy(const Padded& root, VectorIn shift) {
    constexpr int kRows = 4;
    simd::Pack energy{}, lanes;
    for (int lane = 0; lane < simd::kLanes; ++lane) lanes[lane] = lane;
    for (Index column = 0; column <= d_; column += simd::kLanes) {
      const Index top = std::max<Index>(column - 1, 0) / kRows * kRows;  // Above it, all is zero.
      for (Index first = top; first < d_; first += kRows) {
        simd::Pack known[kRows] = {};
        for (Index k = top; k < first; ++k) {
          const simd::Pack earlier = simd::load(solved_.row(k) + column);
          for (int r = 0; r < kRows; ++r) known[r] += root.row(first + r)[k] * earlier;
        }
#pragma GCC unroll 4
        for (int r = 0; r < kRows; ++r) {
          const Index i = first + r;
          if (i == d_) break;
          const simd::Pack place = lanes + static_cast<double>(column);
          simd::Pack given =
              place == static_cast<double>(i + 1) ? simd::broadcast(1) : simd::Pack{};
          given = place == 0 ? simd::broadcast(shift[i]) : given;
          const simd::Pack solution = (given - known[r]) * (1 / root.row(i)[i]);
          for (int later = r + 1; later < kRows; ++later)
            known[later] += root.row(first + later)[i] * solution;
          simd::store(solved_.row(i) + column, solution);
          energy += solution * solution;
        }
      }
    }
    return simd::sum(energy);
  }

  Index d_;
  double degrees_, log_determinant_ = 0;
  Eigen::ArrayXd variances_;
  Padded solved_, transposed_, gram_;
  DenseTotalVariation distance_;
};

}  // namespace detail

// Where the truth is standard, the sample covariance's Cholesky factor is Bartlett's. So KL and
// total variation need no factorisation, and are accurate however ill conditioned the truth is.
class CovarianceStudy {
 public:
  // `root` is a square root of the truth's covariance. The mean's noise is root * turn * normals,
  // for an orthogonal `turn`. Each replicate has `rows` rows, at least two.
  CovarianceStudy(Matrix root, Matrix turn, double rows)
      : root_(std::move(root)),
        turn_(std::move(turn)),
        covariance_(root_ * root_.transpose()),
        rows_(rows) {}

  void run(const Key& first, Errors errors) const {
    const Index d = root_.rows();
    const bool is_definite = rows_ > static_cast<double>(d);
    WishartSampler wishart(root_);
    detail::StandardErrors standard(d, rows_ - 1, errors.has_tv());
    Matrix scatter(d, d);
    Vector noise(d), shift(d), mean_error(d);
    for (Index i = 0; i < errors.count(); ++i) {
      fill_normals(key_of(first, i, Stream::kMean), noise.data(), d);
      shift.noalias() = (1 / std::sqrt(rows_)) * turn_ * noise;
      mean_error.noalias() = root_ * shift;
      Generator generator(key_of(first, i, Stream::kScatter));
      wishart.draw(generator, rows_ - 1, scatter);
      const double covariance_error = (scatter * (1 / (rows_ - 1)) - covariance_).squaredNorm();
      errors.l2[i] = std::sqrt(covariance_error + mean_error.squaredNorm());
      errors.kl[i] = is_definite ? standard.kl_divergence(wishart.bartlett(), shift) : HUGE_VAL;
      if (errors.has_tv())
        errors.tv[i] = is_definite ? standard.total_variation(wishart.bartlett(), shift) : 1;
    }
  }

 private:
  Matrix root_, turn_, covariance_;
  double rows_;
};

}  // namespace gaussadvice
