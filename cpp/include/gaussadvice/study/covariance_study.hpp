// Whole batches of replicates of the empirical mean and covariance.
#pragma once

#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/random/wishart.hpp"
#include "gaussadvice/study/mean_study.hpp"

namespace gaussadvice {

// Keys and outputs are those of run_mean_estimator. `root` is the truth's lower Cholesky factor and
// `mean_root` the one that colours the mean's noise. Needs more rows than dimensions.
inline void run_empirical_gaussian(Key key, MatrixIn root, MatrixIn mean_root, Index count,
                                   VectorOut l2, VectorOut kl) {
  const Index d = root.rows();
  const double n = static_cast<double>(count),
               log_determinant = 2 * root.diagonal().array().log().sum();
  const Matrix covariance = root * root.transpose();
  WishartSampler wishart(root);
  Cholesky cholesky(d);
  Matrix sample(d, d);
  Vector noise(d);
  // The last column of `truth` holds the mean's error, so one product whitens both.
  Padded whitening(d, d), truth(d, d + 1), whitened(d, d + 1);
  truth.matrix().leftCols(d) = root;
  for (Index i = 0; i < l2.size(); ++i, ++key[2]) {
    fill_normals({key[0], key[1], key[2], kMeanStream}, noise.data(), d);
    truth.matrix().col(d) = mean_root.lazyProduct(noise) / std::sqrt(n);
    Generator generator({key[0], key[1], key[2], kScatterStream});
    wishart.draw(generator, n - 1, sample);
    sample /= n - 1;
    l2[i] = std::sqrt((sample - covariance).squaredNorm() + truth.matrix().col(d).squaredNorm());
    kl[i] = HUGE_VAL;
    if (!cholesky.factor(sample)) continue;
    cholesky.invert_root(whitening);
    whitened.clear();
    const auto depth = [d](Index, Index i1, Index, Index) {
      return std::pair{Index{0}, std::min(i1, d)};
    };
    add_product<Left::kPlain>(whitening, truth, false, depth, whitened);
    kl[i] = (whitened.matrix().squaredNorm() - static_cast<double>(d) + cholesky.log_determinant() -
             log_determinant) /
            2;
  }
}

}  // namespace gaussadvice
