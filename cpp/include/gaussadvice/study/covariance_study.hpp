// Whole batches of replicates of the empirical mean and covariance.
#pragma once

#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/distances/gaussian_distance.hpp"
#include "gaussadvice/random/wishart.hpp"
#include "gaussadvice/study/replicates.hpp"

namespace gaussadvice {

namespace detail {

// The truth, in coordinates that make an estimate standard. Only the constructor allocates.
class WhitenedTruth {
 public:
  // `root` is the truth's lower Cholesky factor.
  explicit WhitenedTruth(MatrixIn root)
      : d_(root.rows()),
        truth_log_determinant_(2 * root.diagonal().array().log().sum()),
        cholesky_(d_),
        whitening_(d_, d_),
        truth_(d_, d_ + 1),
        whitened_(d_, d_ + 1) {
    truth_.matrix().leftCols(d_) = root;
  }

  // Returns false if the estimate's covariance is singular.
  bool compare(VectorIn mean_error, const Matrix& covariance) {
    if (!cholesky_.factor(covariance)) return false;
    cholesky_.invert_root(whitening_);
    truth_.matrix().col(d_) = mean_error;
    whitened_.clear();
    const auto both_lower = [this](Index, Index i1, Index j0, Index j1) {
      return std::pair{j1 > d_ ? 0 : j0, std::min(i1, d_)};
    };
    add_product<Left::kPlain>(whitening_, truth_, false, both_lower, whitened_);
    return true;
  }

  auto root() const { return whitened_.matrix().leftCols(d_); }
  auto shift() const { return whitened_.matrix().col(d_); }
  double log_determinant() const { return truth_log_determinant_ - cholesky_.log_determinant(); }

  double kl_divergence() const {
    return (whitened_.matrix().squaredNorm() - static_cast<double>(d_) - log_determinant()) / 2;
  }

 private:
  Index d_;
  double truth_log_determinant_;
  Cholesky cholesky_;
  Padded whitening_;
  Padded truth_, whitened_;  // The root, then the mean's error, so that one product whitens both.
};

// The total variation of a WhitenedTruth from N(0, I). Only the constructor allocates.
class WhitenedDistance {
 public:
  explicit WhitenedDistance(Index d) : shift_(d), transposed_(d, d), gram_(d, d), distance_(d) {}

  double operator()(const WhitenedTruth& truth) {
    shift_ = truth.shift();
    transposed_.matrix() = truth.root().transpose();
    gram_.clear();
    const auto upper = [d = shift_.size()](Index, Index, Index, Index j1) {
      return std::pair{Index{0}, std::min(j1, d)};
    };
    add_product(transposed_, transposed_, true, upper, gram_);
    return distance_(shift_, gram_.matrix(), truth.log_determinant());
  }

 private:
  Vector shift_;
  Padded transposed_, gram_;
  DenseTotalVariation distance_;
};

}  // namespace detail

class CovarianceStudy {
 public:
  // `root` is the truth's lower Cholesky factor, and `mean_root` the root that colours the mean's
  // noise. Each replicate has `rows` rows, at least two.
  CovarianceStudy(Matrix root, Matrix mean_root, double rows)
      : root_(std::move(root)),
        mean_root_(std::move(mean_root)),
        covariance_(root_ * root_.transpose()),
        rows_(rows) {}

  void run(const Key& first, Errors errors) const {
    const Index d = root_.rows();
    WishartSampler wishart(root_);
    detail::WhitenedTruth truth(root_);
    detail::WhitenedDistance distance(errors.has_tv() ? d : 1);
    Matrix sample(d, d);
    Vector noise(d), mean_error(d);
    for (Index i = 0; i < errors.count(); ++i) {
      fill_normals(key_of(first, i, Stream::kMean), noise.data(), d);
      mean_error = mean_root_.lazyProduct(noise) / std::sqrt(rows_);
      Generator generator(key_of(first, i, Stream::kScatter));
      wishart.draw(generator, rows_ - 1, sample);
      sample /= rows_ - 1;
      errors.l2[i] = std::sqrt((sample - covariance_).squaredNorm() + mean_error.squaredNorm());
      const bool is_definite = rows_ > static_cast<double>(d) && truth.compare(mean_error, sample);
      errors.kl[i] = is_definite ? truth.kl_divergence() : HUGE_VAL;
      if (errors.has_tv()) errors.tv[i] = is_definite ? distance(truth) : 1;
    }
  }

 private:
  Matrix root_, mean_root_, covariance_;
  double rows_;
};

}  // namespace gaussadvice
