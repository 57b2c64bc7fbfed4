// The paper's experimental estimator: soft thresholding of the sample mean, at the threshold that
// minimises the cross-validated squared error. That error is piecewise quadratic in the threshold,
// so its exact minimum needs the folds' means and one sort.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "gaussadvice/solvers/l1_projection.hpp"

namespace gaussadvice {

// The rows in fold f of `folds`, when the earlier folds take the remainder.
inline double fold_size(Index count, Index folds, Index f) {
  return static_cast<double>(count / folds + (f < count % folds));
}

// Only the constructor allocates.
class CrossValidatedLasso {
 public:
  CrossValidatedLasso(Index dimension, Index folds)
      : knots_(dimension * folds), sorted_(knots_.size()), starts_(knots_.size() + 2) {}

  // fold_means has a row for each fold of `count` rows. Returns the threshold.
  double fit(MatrixIn fold_means, Index count, VectorOut estimate) {
    const Index folds = fold_means.rows(), d = fold_means.cols();
    const double n = static_cast<double>(count);
    estimate.setZero();
    for (Index f = 0; f < folds; ++f)
      estimate += fold_size(count, folds, f) / n * fold_means.row(f).transpose();
    for (Index f = 0; f < folds; ++f) {
      const double held = fold_size(count, folds, f), pull = held / (n - held);
      for (Index j = 0; j < d; ++j) {
        const double trained = estimate[j] + pull * (estimate[j] - fold_means(f, j));
        knots_[f * d + j] = {std::abs(trained), std::copysign(1.0, trained) * fold_means(f, j)};
      }
    }
    sort_descending();

    // Below a knot, its entry adds (size - t)^2 - 2 (size - t) held to the error of predicting 0.
    double constant = 0, slope = 0, best = 0, threshold = sorted_[0].size;
    for (std::size_t k = 0; k < sorted_.size(); ++k) {
      const auto [size, held] = sorted_[k];
      constant += size * (size - 2 * held), slope += size - held;
      const double active = static_cast<double>(k + 1);
      const double next = k + 1 < sorted_.size() ? sorted_[k + 1].size : 0;
      const double t = std::min(std::max(slope / active, next), size);
      const double error = constant + t * (active * t - 2 * slope);
      if (error < best) best = error, threshold = t;
    }
    soft_threshold(estimate, threshold, estimate);
    return threshold;
  }

 private:
  struct Knot {
    double size, held;
  };

  // A bucket sort: the knots are spread smoothly enough that most buckets hold one or two.
  void sort_descending() {
    double top = 1e-300;
    for (const Knot& knot : knots_) top = std::max(top, knot.size);
    const double scale = static_cast<double>(knots_.size() - 1) / top;
    const auto bucket = [&](const Knot& knot) {
      return static_cast<Index>((top - knot.size) * scale);
    };
    std::fill(starts_.begin(), starts_.end(), 0);
    for (const Knot& knot : knots_) ++starts_[bucket(knot) + 2];
    const Index fullest = *std::max_element(starts_.begin(), starts_.end());
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const Knot& knot : knots_) sorted_[starts_[bucket(knot) + 1]++] = knot;
    const auto larger = [](const Knot& a, const Knot& b) { return a.size > b.size; };
    if (fullest > 200) return std::sort(sorted_.begin(), sorted_.end(), larger);
    for (std::size_t i = 1; i < sorted_.size(); ++i) {
      const Knot knot = sorted_[i];
      std::size_t at = i;
      for (; at > 0 && larger(knot, sorted_[at - 1]); --at) sorted_[at] = sorted_[at - 1];
      sorted_[at] = knot;
    }
  }

  std::vector<Knot> knots_, sorted_;
  std::vector<Index> starts_;
};

}  // namespace gaussadvice
