// Whole batches of replicates of the fixed-n estimators of a mean, in whitened coordinates.
#pragma once

#include <optional>

#include "gaussadvice/fits/cross_validated_lasso.hpp"
#include "gaussadvice/fits/mean_fit.hpp"
#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// The last word of a replicate's key.
enum Purpose : std::uint64_t { kMeanStream, kFoldStream, kScatterStream };

// The folds' means, given the mean of all `count` unit-noise rows: a row of `out` for each.
inline void draw_fold_means(const Key& key, VectorIn mean, Index count, Matrix& out) {
  const Index folds = out.rows();
  fill_normals(key, out.data(), out.size());
  for (Index f = 0; f < folds; ++f) out.row(f) /= std::sqrt(fold_size(count, folds, f));
  constexpr Index kWidth = 256;
  for (Index first = 0; first < mean.size(); first += kWidth) {
    const Index width = std::min(kWidth, mean.size() - first);
    Eigen::Matrix<double, 1, Eigen::Dynamic, Eigen::RowMajor, 1, kWidth> shift =
        mean.segment(first, width);
    for (Index f = 0; f < folds; ++f)
      shift -= fold_size(count, folds, f) / static_cast<double>(count) *
               out.row(f).segment(first, width);
    out.middleCols(first, width).rowwise() += shift;
  }
}

struct MeanEstimator {
  enum Kind { kEmpirical, kL1Ball, kCrossValidatedLasso, kShrinkage } kind;
  double setting;                          // The radius, or the number of folds.
  const Directions* directions = nullptr;  // For kShrinkage, if the advice may be off along some.
};

// Replicate i of the batch draws from the key (key[0], key[1], key[2] + i, purpose). `shift` is the
// truth less the advice. `root` takes an error back to the original coordinates: it has no rows for
// unit noise, one for a diagonal, or d. Writes one l2 error and one KL divergence a replicate.
inline void run_mean_estimator(Key key, VectorIn shift, MatrixIn root, Index count,
                               const MeanEstimator& estimator, VectorOut l2, VectorOut kl) {
  const Index d = shift.size();
  const double noise = 1 / std::sqrt(static_cast<double>(count));
  const Index folds = estimator.kind == MeanEstimator::kCrossValidatedLasso
                          ? static_cast<Index>(estimator.setting)
                          : 0;
  CrossValidatedLasso lasso(d, folds);
  Matrix fold_means(folds, d);
  Vector x(d), scores(d), original(root.rows());
  double threshold = 0;
  for (Index i = 0; i < l2.size(); ++i, ++key[2]) {
    fill_normals({key[0], key[1], key[2], kMeanStream}, x.data(), d);
    x = shift + noise * x;
    switch (estimator.kind) {
      case MeanEstimator::kEmpirical: break;
      case MeanEstimator::kL1Ball:
        threshold = project_l1(x, estimator.setting, x, threshold);
        break;
      case MeanEstimator::kCrossValidatedLasso:
        draw_fold_means({key[0], key[1], key[2], kFoldStream}, x, count, fold_means);
        lasso.fit(fold_means, count, x);
        break;
      case MeanEstimator::kShrinkage:
        scores = x / noise;
        if (estimator.directions)
          fit_mean(scores, *estimator.directions, x);
        else
          shrink(scores, x);
        x *= noise;
    }
    x -= shift;
    kl[i] = x.squaredNorm() / 2;
    if (root.rows() > 1) original.noalias() = root * x;
    l2[i] = root.rows() == 0   ? std::sqrt(2 * kl[i])
            : root.rows() == 1 ? root.row(0).transpose().cwiseProduct(x).norm()
                               : original.norm();
  }
}

}  // namespace gaussadvice
