// Whole batches of replicates of the fixed-n estimators of a mean. They work in coordinates in
// which the advice is N(0, I), and every estimate keeps the advice's covariance.
#pragma once

#include <optional>
#include <variant>

#include "gaussadvice/distances/gaussian_distance.hpp"
#include "gaussadvice/fits/cross_validated_lasso.hpp"
#include "gaussadvice/fits/sparse_fit.hpp"
#include "gaussadvice/study/replicates.hpp"
#include "gaussadvice/study/row_map.hpp"

namespace gaussadvice {

// The folds' means less the mean of all `count` unit-noise rows: a row of `out` for each fold.
inline void draw_fold_deviations(const Key& key, Index count, Matrix& out) {
  constexpr Index kWidth = 256;
  using Piece = Eigen::Matrix<double, 1, Eigen::Dynamic, Eigen::RowMajor, 1, kWidth>;
  const Index folds = out.rows();
  fill_normals(key, out.data(), out.size());
  for (Index first = 0; first < out.cols(); first += kWidth) {
    auto columns = out.middleCols(first, std::min(kWidth, out.cols() - first));
    Piece mean = Piece::Zero(columns.cols());
    for (Index f = 0; f < folds; ++f) {
      const double size = fold_size(count, folds, f);
      columns.row(f) *= 1 / std::sqrt(size);
      mean += size / static_cast<double>(count) * columns.row(f);
    }
    columns.rowwise() -= mean;
  }
}

namespace estimators {

struct Empirical {};

struct L1Ball {
  double radius;
};

struct Lasso {
  Index folds;
};

// `fit_mean`. The directions must outlive the study.
struct Advised {
  const Directions* directions;
};

// `fit_correlated_mean`, which describes the matrices.
struct AdvisedCorrelated {
  const Directions* directions;
  Matrix axes, duals, gram;
};

}  // namespace estimators

using MeanEstimator = std::variant<estimators::Empirical, estimators::L1Ball, estimators::Lasso,
                                   estimators::Advised, estimators::AdvisedCorrelated>;

// How the truth's covariance differs from the advice's.
struct Mismatch {
  RowMap noise;               // Takes standard normals to the truth's noise.
  RowMap axes;                // Turns to the principal axes of that noise,
  Vector log_variances;       // along which it has these.
  double least_l2, least_kl;  // The errors of an estimate whose mean is right.
};

class MeanStudy {
 public:
  // Each replicate has `rows` rows. `shift` is the truth's mean. An error times `root` has the
  // length that it has in the original coordinates.
  MeanStudy(MeanEstimator estimator, Index rows, Vector shift, RowMap root,
            std::optional<Mismatch> mismatch = {})
      : estimator_(std::move(estimator)),
        rows_(rows),
        deviation_(1 / std::sqrt(static_cast<double>(rows))),
        shift_(std::move(shift)),
        root_(std::move(root)),
        mismatch_(std::move(mismatch)) {
    if (mismatch_) affinity_.emplace(mismatch_->log_variances);
  }

  void run(const Key& first, Errors errors) const {
    const auto run_all = [&](const auto& estimator) { run_with(fitter(estimator), first, errors); };
    std::visit(run_all, estimator_);
  }

 private:
  // Replicates that go through a dense matrix together, so that it is read once for them all.
  static constexpr Index kBlock = 48;

  // A fitter takes the key of a replicate's folds, and turns its sample mean into the estimate.
  using Fitter = std::function<void(const Key&, Vector&)>;

  Fitter fitter(estimators::Empirical) const {
    return [](const Key&, Vector&) {};
  }

  Fitter fitter(estimators::L1Ball ball) const {
    // One replicate's threshold is a good guess at the next one's.
    return [ball, threshold = 0.0](const Key&, Vector& mean) mutable {
      threshold = project_l1(mean, ball.radius, mean, threshold);
    };
  }

  Fitter fitter(estimators::Lasso settings) const {
    return [this, lasso = CrossValidatedLasso(shift_.size(), settings.folds),
            folds = Matrix(settings.folds, shift_.size())](const Key& key, Vector& mean) mutable {
      draw_fold_deviations(key, rows_, folds);
      if (mismatch_) mismatch_->noise.apply(folds);
      folds.rowwise() += mean.transpose();
      lasso.fit(folds, rows_, mean);
    };
  }

  Fitter fitter(estimators::Advised advised) const {
    return [this, advised, scores = Vector()](const Key&, Vector& mean) mutable {
      scores = mean / deviation_;
      fit_mean(scores, *advised.directions, mean);
      mean *= deviation_;
    };
  }

  Fitter fitter(const estimators::AdvisedCorrelated& advised) const {
    return [this, &advised, scores = Vector()](const Key&, Vector& mean) mutable {
      scores = mean / deviation_;
      fit_correlated_mean(scores, *advised.directions, advised.axes, advised.duals, advised.gram,
                          mean);
      mean *= deviation_;
    };
  }

  void run_with(const Fitter& fit, const Key& first, Errors& errors) const {
    const Index d = shift_.size();
    const bool is_dense = root_.is_dense() || (mismatch_ && mismatch_->noise.is_dense());
    Matrix buffer(is_dense ? kBlock : 1, d);
    Vector mean(d);
    for (Index start = 0; start < errors.count(); start += buffer.rows()) {
      auto block = buffer.topRows(std::min(buffer.rows(), errors.count() - start));
      for (Index r = 0; r < block.rows(); ++r)
        fill_normals(key_of(first, start + r, Stream::kMean), block.row(r).data(), d);
      if (mismatch_) mismatch_->noise.apply(block);
      for (Index r = 0; r < block.rows(); ++r) {
        mean = shift_ + deviation_ * block.row(r).transpose();
        fit(key_of(first, start + r, Stream::kFolds), mean);
        block.row(r) = mean - shift_;
      }
      measure(block, start, errors);
    }
  }

  // `misses` has a row for each replicate from `start`: its estimate less the truth. It is spoilt.
  void measure(MatrixOut misses, Index start, Errors& errors) const {
    auto l2 = errors.l2.segment(start, misses.rows());
    auto kl = errors.kl.segment(start, misses.rows());
    for (Index r = 0; r < misses.rows(); ++r) {
      const double energy = misses.row(r).squaredNorm();
      l2[r] = std::sqrt(energy);
      kl[r] = energy / 2;
      if (errors.has_tv() && !mismatch_) errors.tv[start + r] = shift_total_variation(l2[r]);
    }
    if (errors.has_tv() && mismatch_) {
      Matrix turned = misses;
      mismatch_->axes.apply(turned);
      for (Index r = 0; r < misses.rows(); ++r)
        errors.tv[start + r] = affinity_->total_variation(turned.row(r).transpose());
    }
    if (!root_.is_identity()) {
      root_.apply(misses);
      for (Index r = 0; r < misses.rows(); ++r) l2[r] = misses.row(r).norm();
    }
    for (Index r = 0; mismatch_ && r < misses.rows(); ++r) {
      l2[r] = std::hypot(l2[r], mismatch_->least_l2);
      kl[r] += mismatch_->least_kl;
    }
  }

  MeanEstimator estimator_;
  Index rows_;
  double deviation_;  // Of each coordinate of the sample mean, if the advice's covariance is right.
  Vector shift_;
  RowMap root_;
  std::optional<Mismatch> mismatch_;
  std::optional<detail::DiagonalAffinity> affinity_;
};

}  // namespace gaussadvice
