// Passes over rows in compressed sparse form, in time that follows the stored entries.
#pragma once

#include <atomic>
#include <cstddef>
#include <vector>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/simd.hpp"

namespace gaussadvice {

// Row i has the value values[k] in column columns[k], for k from starts[i] up to starts[i + 1].
// No row names a column twice.
template <class Position, class T>
struct SparseRows {
  const Position *starts, *columns;
  const T* values;
  Index count, dimension;

  // Whether the starts rise, and stay within `stored` entries.
  bool has_sound_starts(Index stored) const {
    Position falls = 0;
    for (Index i = 0; i < count; ++i) falls |= starts[i + 1] < starts[i];
    return !falls && starts[0] >= 0 && starts[count] <= stored;
  }
  bool is_column(Position j) const {
    return static_cast<std::size_t>(j) < static_cast<std::size_t>(dimension);
  }
};

namespace detail {

inline constexpr Index kRunStep = 16;

// The sum of `count` terms, after which kRunStep more may be read. Short runs take no branch that
// depends on their length, which the processor could not foresee.
inline double sum_of_run(const double* terms, Index count) {
  simd::Pack lanes, total{};
  for (int lane = 0; lane < simd::kLanes; ++lane) lanes[lane] = lane;
  for (Index done = 0; done < count; done += kRunStep) {
    const double left = static_cast<double>(count - done);
    for (Index k = 0; k < kRunStep; k += simd::kLanes) {
      const simd::Pack next = simd::load(terms + done + k);
      total += lanes + static_cast<double>(k) < left ? next : simd::Pack{};
    }
  }
  return simd::sum(total);
}

// Whether all the entries from `first` up to `last` are 0 or 1, and in range.
template <class Position, class T>
bool are_bits(const SparseRows<Position, T>& rows, Index first, Index last) {
  using Unsigned = std::make_unsigned_t<Position>;
  Unsigned highest = 0;
  for (Index k = first; k < last; ++k)
    highest = std::max(highest, static_cast<Unsigned>(rows.columns[k]));
  std::conditional_t<sizeof(T) == 1, std::uint8_t, Index> faults = 0;
  for (Index k = first; k < last; ++k) faults |= (rows.values[k] != 0) & (rows.values[k] != 1);
  return !faults && rows.is_column(static_cast<Position>(highest));
}

}  // namespace detail

// Each row's sum of the finite weights of its ones. Returns false if some value is neither 0 nor 1,
// or some column is out of range.
template <class Position, class T>
bool weigh_sparse_ones(const SparseRows<Position, T>& rows, VectorIn weights, VectorOut out) {
  constexpr Index kEntriesForAThread = 1 << 18, kEntriesInCache = 1 << 10;
  const Index stored = 1 + rows.starts[rows.count];
  const Index group = 1 + kEntriesInCache * rows.count / stored;
  std::atomic<bool> valid{true};
  const auto weigh = [&](Index begin, Index end) {
    std::vector<double> buffer;
    for (Index top = begin; top < end; top += group) {
      const Index bottom = std::min(top + group, end);
      const Index first = rows.starts[top], size = rows.starts[bottom] - first;
      if (!detail::are_bits(rows, first, first + size)) return valid.store(false);
      buffer.resize(std::max(buffer.size(), static_cast<std::size_t>(size + detail::kRunStep)));
      double* __restrict terms = buffer.data();
      const double* weight = weights.data();
      const Position* columns = rows.columns + first;
      const T* values = rows.values + first;
      for (Index k = 0; k < size; ++k) terms[k] = weight[columns[k]];
      for (Index k = 0; k < size; ++k) terms[k] *= values[k];
      for (Index i = top; i < bottom; ++i) {
        const Index start = rows.starts[i];
        out[i] = detail::sum_of_run(terms + (start - first), rows.starts[i + 1] - start);
      }
    }
  };
  parallel_ranges(rows.count, 1 + kEntriesForAThread * rows.count / stored, weigh);
  return valid;
}

// Each column's sum. Returns the most entries that any column stores; or more than there are rows,
// if some column is out of range.
template <class Position, class T>
Index sparse_sums(const SparseRows<Position, T>& rows, VectorOut sums) {
  IndexVector stored = IndexVector::Zero(rows.dimension);
  sums.setZero();
  for (Index k = rows.starts[0]; k < rows.starts[rows.count]; ++k) {
    const Position j = rows.columns[k];
    if (!rows.is_column(j)) return rows.count + 1;
    sums[j] += rows.values[k];
    ++stored[j];
  }
  return stored.maxCoeff();
}

// scatter = X'X - n mean mean'. If each column is at least half zeros, then its variance is at
// least its squared mean, and the subtraction loses one bit at most. Each row's columns must be
// in range and in rising order.
template <class Position, class T>
void sparse_scatter(const SparseRows<Position, T>& rows, VectorIn mean, MatrixOut scatter,
                    const Interrupt& interrupt = never_interrupt) {
  constexpr Index kRowsBetweenInterrupts = 256;
  const double n = static_cast<double>(rows.count);
  for (Index j = 0; j < rows.dimension; ++j)
    scatter.row(j).head(j + 1) = (-n * mean[j]) * mean.head(j + 1).transpose();
  for (Index i = 0; i < rows.count; ++i) {
    const Index first = rows.starts[i];
    for (Index k = first; k < rows.starts[i + 1]; ++k) {
      double* line = scatter.row(rows.columns[k]).data();
      const double value = rows.values[k];
      for (Index m = first; m <= k; ++m) line[rows.columns[m]] += value * rows.values[m];
    }
    if (i % kRowsBetweenInterrupts == 0) interrupt();
  }
  mirror_lower(scatter);
}

}  // namespace gaussadvice
