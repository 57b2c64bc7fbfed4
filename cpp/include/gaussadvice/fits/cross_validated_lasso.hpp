// The paper's experimental estimator: soft thresholding of the sample mean, at the threshold that
// minimises the cross-validated squared error. That error is piecewise quadratic in the threshold,
// with a knot for each entry of each fold. Bounds on buckets of knots narrow the
// search, so that only a few need sorting to find the exact minimum.
#pragma once

#include <algorithm>
#include <array>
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
  CrossValidatedLasso(Index dimension, Index folds) : knots_(dimension * folds) {}

  // fold_means has a row for each fold of `count` rows. Returns the threshold.
  double fit(MatrixIn fold_means, Index count, VectorOut estimate) {
    const Index folds = fold_means.rows(), d = fold_means.cols();
    const double n = static_cast<double>(count);
    estimate.setZero();
    for (Index f = 0; f < folds; ++f)
      estimate += fold_size(count, folds, f) / n * fold_means.row(f).transpose();
    Search search{d * folds};
    for (Index f = 0; f < folds; ++f) {
      const double held = fold_size(count, folds, f);
      const double pull = held / (n - held);
      const auto trained = estimate + pull * (estimate - fold_means.row(f).transpose());
      for (Index j = 0; j < d; ++j)
        knots_[f * d + j] = {std::abs(trained[j]),
                             std::copysign(1.0, trained[j]) * fold_means(f, j)};
      search.high = std::max(search.high, trained.cwiseAbs().maxCoeff());
    }
    while (search.knots > kFewKnots && narrow(search)) continue;
    const double threshold = sweep(search);
    soft_threshold(estimate, threshold, estimate);
    return threshold;
  }

 private:
  static constexpr int kBuckets = 96;
  static constexpr Index kFewKnots = 40;

  // An entry's estimate from the other folds has this size. `held` is the fold's own mean, times
  // the sign of that estimate. At a threshold t below its size, the entry adds (size - t)^2 - 2
  // (size - t) held to the error of predicting 0.
  struct Knot {
    double size, held;
  };

  // The error that some knots add, as a function of t: constant - 2 slope t + count t^2.
  struct Quadratic {
    double constant = 0, slope = 0, count = 0;
    double helpful = 0;  // The sum of the positive `held`.

    static Quadratic of(Knot knot) {
      const auto [size, held] = knot;
      return {size * (size - 2 * held), size - held, 1, (held + std::abs(held)) / 2};
    }
    void operator+=(const Quadratic& other) {
      constant += other.constant;
      slope += other.slope;
      count += other.count;
      helpful += other.helpful;
    }
    double at(double t) const { return constant + t * (count * t - 2 * slope); }
    double best_in(double low, double high) const {
      return count > 0 ? std::min(std::max(slope / count, low), high) : high;
    }
  };

  // The best threshold is in [low, high]. The first `knots` of knots_ are those in that range.
  struct Search {
    Index knots;
    double low = 0, high = 0;
    Quadratic above = {};  // Of the knots above the range.
  };

  // Keeps the buckets that may hold the minimum. Returns whether another round is worth a try.
  bool narrow(Search& search) {
    constexpr double kLeastRelativeWidth = 1e-12, kLeastWidth = 1e-300;
    const double top = search.high;
    const double width = (top - search.low) / kBuckets;
    if (!(width > kLeastRelativeWidth * top + kLeastWidth && top < HUGE_VAL)) return false;
    const auto bucket_of = [top, scale = 1 / width](Knot knot) {
      return std::clamp(static_cast<int>((top - knot.size) * scale), 0, kBuckets - 1);
    };
    std::array<Quadratic, kBuckets> buckets{};
    for (Index k = 0; k < search.knots; ++k)
      buckets[bucket_of(knots_[k])] += Quadratic::of(knots_[k]);

    // The error is known at each edge. Inside a bucket, its own knots can lower it by only so much.
    std::array<double, kBuckets> floors;
    Quadratic above = search.above;
    double least = above.at(top);
    int first = 0;
    for (int b = 0; b < kBuckets; ++b) {
      const double high = top - b * width, low = high - width;
      floors[b] = above.at(above.best_in(low, high)) - 2 * width * buckets[b].helpful;
      above += buckets[b];
      if (!(above.at(low) < least)) continue;
      least = above.at(low);
      first = b;
    }
    int last = first;
    for (int b = 0; b < kBuckets; ++b) {
      if (!(floors[b] < least)) continue;
      first = std::min(first, b);
      last = std::max(last, b);
    }

    Index kept = 0;
    for (Index k = 0; k < search.knots; ++k) {
      const Knot knot = knots_[k];
      const int bucket = bucket_of(knot);
      knots_[kept] = knot;
      kept += (first <= bucket) & (bucket <= last);
    }
    search.knots = kept;
    for (int b = 0; b < first; ++b) search.above += buckets[b];
    search.high = top - first * width;
    search.low = std::max(top - (last + 1) * width, search.low);
    return last - first < kBuckets / 2;
  }

  // Minimises between each knot and the next. Of equal errors, it takes the largest threshold.
  double sweep(const Search& search) {
    const auto is_larger = [](Knot a, Knot b) { return a.size > b.size; };
    std::sort(knots_.begin(), knots_.begin() + search.knots, is_larger);
    Quadratic above = search.above;
    double high = search.high, least = HUGE_VAL, threshold = search.high;
    for (Index k = 0; k <= search.knots; ++k) {
      const double low = k < search.knots ? knots_[k].size : search.low;
      const double t = above.best_in(low, high);
      if (above.at(t) < least) {
        least = above.at(t);
        threshold = t;
      }
      if (k < search.knots) above += Quadratic::of(knots_[k]);
      high = low;
    }
    return threshold;
  }

  std::vector<Knot> knots_;
};

}  // namespace gaussadvice
