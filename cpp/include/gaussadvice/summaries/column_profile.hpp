// What checking the model needs to know of each column, in O(n d) time and O(d) memory.
#pragma once

#include "gaussadvice/summaries/columns.hpp"

namespace gaussadvice {

// A statistic's average over the columns, and its extremes with their columns.
struct Range {
  double mean = 0, least = HUGE_VAL, most = -HUGE_VAL;
  Index least_at = 0, most_at = 0;

  void include(double value, Index column, double weight) {
    mean += weight * value;
    if (value < least) {
      least = value;
      least_at = column;
    }
    if (value > most) {
      most = value;
      most_at = column;
    }
  }
};

// Each column's variance, skewness, kurtosis and serial correlation, for checking the model.
class ColumnProfile {
 public:
  // The state's rows. Sums are of powers of (value - centre) * scale.
  enum Field { kCentre, kScale, kLast, kSum1, kSum2, kSum3, kSum4, kSquaredSteps, kFields };

  explicit ColumnProfile(Index dimension) : ColumnProfile(Matrix::Zero(kFields, dimension), 0) {}
  ColumnProfile(Matrix state, Index count) : state_(std::move(state)), count_(count) {}

  Index dimension() const { return state_.cols(); }
  Index count() const { return count_; }
  const Matrix& state() const { return state_; }

  template <class T>
  void add(const Rows<T>& rows) {
    if (rows.count == 0) return;
    for (Index j = 0; j < state_.cols(); ++j) {
      if (count_ == 0) state_(kCentre, j) = rows(0, j);
      if (state_(kScale, j) == 0) choose_scale(rows, j);
    }
    detail::for_column_strips(rows, [&](const Rows<T>& strip, Index first) {
      const auto field = [&](Field name) { return &state_(name, first); };
      const double *centre = field(kCentre), *scale = field(kScale);
      double *last = field(kLast), *steps = field(kSquaredSteps);
      double *s1 = field(kSum1), *s2 = field(kSum2), *s3 = field(kSum3), *s4 = field(kSum4);
      detail::for_entries<4>(strip, [=](Index j, const auto& values) {
        double a1 = s1[j], a2 = s2[j], a3 = s3[j], a4 = s4[j], moves = steps[j], previous = last[j];
        for (const double value : values) {
          const double x = (value - centre[j]) * scale[j];
          const double xx = x * x;
          a1 += x;
          a2 += xx;
          a3 += xx * x;
          a4 += xx * xx;
          moves += square(x - previous);
          previous = x;
        }
        s1[j] = a1;
        s2[j] = a2;
        s3[j] = a3;
        s4[j] = a4;
        steps[j] = moves;
        last[j] = previous;
      });
    });
    count_ += rows.count;
  }

  struct Description {
    Range variance, skewness, kurtosis, serial;
    Index stray = -1;  // A column that varies although its reference is zero.
  };

  // Over the columns whose reference variance is positive: the sample variance over the reference,
  // skewness, excess kurtosis and von Neumann's serial correlation. Needs two rows.
  Description describe(VectorIn reference) const {
    const double n = static_cast<double>(count_);
    const double weight = 1 / static_cast<double>((reference.array() > 0).count());
    Description all;
    for (Index j = 0; j < state_.cols(); ++j) {
      const double m = state_(kSum1, j) / n, r2 = state_(kSum2, j) / n, r3 = state_(kSum3, j) / n;
      const double variance = r2 - m * m;
      const double unscaled = variance > 0 ? variance / state_(kScale, j) / state_(kScale, j) : 0;
      if (reference[j] == 0) {
        if (all.stray < 0 && unscaled > square(kRounding * state_(kCentre, j))) all.stray = j;
        continue;
      }
      const double third = r3 - m * (3 * r2 - 2 * m * m), inverse = variance > 0 ? 1 / variance : 0;
      const double fourth = state_(kSum4, j) / n - m * (4 * r3 - m * (6 * r2 - 3 * m * m));
      all.variance.include(unscaled * n / (n - 1) / reference[j], j, weight);
      all.skewness.include(third * inverse * std::sqrt(inverse), j, weight);
      // Each is centred on its exact mean for Gaussian rows.
      all.kurtosis.include(inverse ? fourth * inverse * inverse - 3 + 6 / (n + 1) : 0, j, weight);
      all.serial.include(inverse ? 1 - state_(kSquaredSteps, j) * inverse / (2 * n) : 0, j, weight);
    }
    return all;
  }

 private:
  static constexpr double kRounding = 1e-12;    // Of a constant column, relative to its level.
  static constexpr double kLeastMove = 1e-300;  // Its reciprocal is finite.

  // The column's first move sets its scale, which keeps fourth powers in range in any units.
  template <class T>
  void choose_scale(const Rows<T>& rows, Index j) {
    for (Index i = 0; i < rows.count; ++i) {
      const double move = std::abs(rows(i, j) - state_(kCentre, j));
      if (move < kLeastMove) continue;
      state_(kScale, j) = 1 / move;
      return;
    }
  }

  Matrix state_;
  Index count_;
};

}  // namespace gaussadvice
