// Summaries that treat each column alone: O(n d) time, O(d) memory, no allocation on one thread.
#pragma once

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/rows.hpp"

namespace gaussadvice {

namespace detail {

inline constexpr Index kStrip = 512;  // Columns whose running sums stay in the first-level cache.

// Calls visit(strip, j) on threads for strips of columns, j being the strip's first column.
template <class T, class Visit>
void for_column_strips(const Rows<T>& rows, const Visit& visit) {
  const Index pieces = std::clamp<Index>(rows.count * rows.dimension >> 20, 1, 8);
  const Index grain = round_up(ceil_div(rows.dimension, pieces), 64);
  parallel_ranges(rows.dimension, grain, [&](Index begin, Index end) {
    // A column-major array is read as a few sequential streams.
    const Index width = rows.column_stride == 1 ? kStrip : 16;
    for (Index j = begin; j < end; j += width) visit(rows.columns(j, std::min(end, j + width)), j);
  });
}

// Calls update(j, value) for each entry, row after row, in a loop that vectorises.
template <class T, class Update>
void for_entries(const Rows<T>& strip, const Update& update) {
  for (Index i = 0; i < strip.count; ++i) {
    const T* row = strip.row(i);
    if (strip.column_stride == 1) {
#pragma GCC ivdep
      for (Index j = 0; j < strip.dimension; ++j) update(j, row[j]);
    } else {
      for (Index j = 0; j < strip.dimension; ++j) update(j, row[j * strip.column_stride]);
    }
  }
}

}  // namespace detail

// Sums offsets from the first row, so that a large common level costs no precision.
template <class T>
void column_means(const Rows<T>& rows, VectorOut mean) {
  detail::for_column_strips(rows, [&](const Rows<T>& strip, Index first) {
    alignas(64) double centre[detail::kStrip], sum[detail::kStrip];
    for (Index j = 0; j < strip.dimension; ++j) centre[j] = strip(0, j), sum[j] = 0;
    detail::for_entries(strip, [&](Index j, double x) { sum[j] += x - centre[j]; });
    for (Index j = 0; j < strip.dimension; ++j)
      mean[first + j] = centre[j] + sum[j] / static_cast<double>(strip.count);
  });
}

// Each column's variance, skewness, kurtosis and serial correlation, for checking the model.
class ColumnProfile {
 public:
  explicit ColumnProfile(Index dimension) : state_(Matrix::Zero(kFields, dimension)) {}

  Index dimension() const { return state_.cols(); }
  Index count() const { return count_; }

  template <class T>
  void add(const Rows<T>& rows) {
    if (rows.count == 0) return;
    if (count_ == 0)
      for (Index j = 0; j < dimension(); ++j) state_(kCentre, j) = rows(0, j);
    detail::for_column_strips(rows, [&](const Rows<T>& strip, Index first) {
      const auto field = [&](Field name) { return &state_(name, first); };
      double *centre = field(kCentre), *last = field(kLast), *steps = field(kSquaredSteps);
      double *s1 = field(kSum1), *s2 = field(kSum2), *s3 = field(kSum3), *s4 = field(kSum4);
      detail::for_entries(strip, [=](Index j, double value) {
        const double x = value - centre[j], xx = x * x;
        s1[j] += x;
        s2[j] += xx;
        s3[j] += xx * x;
        s4[j] += xx * xx;
        steps[j] += square(x - last[j]);
        last[j] = x;
      });
    });
    count_ += rows.count;
  }

  // Four rows: the centred sum of squares, skewness, excess kurtosis and von Neumann's serial
  // correlation. The last three are 0 for a constant column.
  void describe(MatrixOut out) const {
    const double n = static_cast<double>(count_);
    for (Index j = 0; j < dimension(); ++j) {
      const double m = state_(kSum1, j) / n, r2 = state_(kSum2, j) / n, r3 = state_(kSum3, j) / n;
      const double variance = r2 - m * m;
      const double third = r3 - m * (3 * r2 - 2 * m * m);
      const double fourth = state_(kSum4, j) / n - m * (4 * r3 - m * (6 * r2 - 3 * m * m));
      if (variance > 0)
        out.col(j) << n * variance, third / (variance * std::sqrt(variance)),
            fourth / square(variance) - 3, 1 - state_(kSquaredSteps, j) / (2 * n * variance);
      else
        out.col(j).setZero();
    }
  }

 private:
  enum Field { kCentre, kLast, kSum1, kSum2, kSum3, kSum4, kSquaredSteps, kFields };
  Index count_ = 0;
  Matrix state_;
};

}  // namespace gaussadvice
