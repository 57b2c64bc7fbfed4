// Summaries that treat each column alone: O(n d) time, O(d) memory, no allocation on one thread.
#pragma once

#include <array>
#include <cmath>
#include <numeric>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/rows.hpp"
#include "gaussadvice/base/simd.hpp"

namespace gaussadvice {

namespace detail {

inline constexpr Index kStrip = 1024;  // Columns whose running sums stay in cache.
inline constexpr Index kCacheLineBytes = 64;

// Calls visit(strip, j) on threads for strips of columns, j being the strip's first column.
template <class T, class Visit>
void for_column_strips(const Rows<T>& rows, const Visit& visit) {
  constexpr Index kStreams = 8;  // A column-major array is read as so many sequential streams.
  constexpr Index kEntriesForAThread = 1 << 20, kMostPieces = 8;
  const Index width = rows.column_stride == 1 ? kStrip : kStreams;
  const Index entries = rows.count * rows.dimension;
  const Index pieces = std::clamp<Index>(entries / kEntriesForAThread, 1, kMostPieces);
  parallel_ranges(rows.dimension, round_up(ceil_div(rows.dimension, pieces), width),
                  [&](Index begin, Index end) {
                    for (Index j = begin; j < end; j += width)
                      visit(rows.columns(j, std::min(end, j + width)), j);
                  });
}

// Calls update(j, values) with each column's next Step values, or with one of the last few, in a
// loop over j that vectorises.
template <std::size_t Step, class T, class Update>
void for_entries(const Rows<T>& strip, const Update& update) {
  constexpr Index kRows = Step;
  const auto sweep = [&](auto stride) {
    for (Index i = 0; i + kRows <= strip.count; i += kRows) {
      const T* row = strip.row(i);
      const Index below = strip.row_stride, width = strip.dimension;
      if (stride == 1 && below == width)
        for (Index k = 0; k < kRows * width; k += kCacheLineBytes / sizeof(T))
          simd::prefetch_ahead(row + k);
#pragma GCC ivdep
      for (Index j = 0; j < width; ++j) {
        std::array<double, Step> values;
        for (Index k = 0; k < kRows; ++k) values[k] = row[k * below + j * stride];
        update(j, values);
      }
    }
  };
  if (strip.column_stride == 1) {
    sweep(std::integral_constant<Index, 1>());
  } else {
    sweep(strip.column_stride);
  }
  if constexpr (Step > 1)
    if (const Index left = strip.count % kRows)
      for_entries<1>(strip.slice(strip.count - left, strip.count), update);
}

// The sum of values[i] - values[0], in independent chains that fill the vector units.
template <class T>
double sum_of_offsets(const T* values, Index count) {
  constexpr int kChains = 32;
  double sums[kChains] = {}, total = 0;
  const double centre = values[0];
  Index i = 0;
  for (; i + kChains <= count; i += kChains)
    for (int k = 0; k < kChains; ++k) sums[k] += values[i + k] - centre;
  for (; i < count; ++i) total += values[i] - centre;
  return std::accumulate(sums, sums + kChains, total);
}

}  // namespace detail

// Whether every value is a number, and smaller in size than `limit`.
template <class T>
bool are_below(const Rows<T>& rows, double limit) {
  const auto count_wild = [limit](const T* values, Index count, auto stride) {
    Index wild = 0;
    for (Index i = 0; i < count; ++i) wild += !(std::abs(double{values[i * stride]}) < limit);
    return wild;
  };
  constexpr std::integral_constant<Index, 1> kAdjacent;
  if (rows.column_stride == 1 && rows.row_stride == rows.dimension)
    return count_wild(rows.data, rows.count * rows.dimension, kAdjacent) == 0;
  Index wild = 0;
  if (rows.row_stride == 1) {
    for (Index j = 0; j < rows.dimension; ++j)
      wild += count_wild(rows.columns(j, j + 1).data, rows.count, kAdjacent);
  } else {
    for (Index i = 0; i < rows.count; ++i)
      wild += count_wild(rows.row(i), rows.dimension, rows.column_stride);
  }
  return wild == 0;
}

// Sums offsets from the first row, so that a large common level costs no precision.
template <class T>
void column_means(const Rows<T>& rows, VectorOut mean) {
  detail::for_column_strips(rows, [&](const Rows<T>& strip, Index first) {
    alignas(detail::kCacheLineBytes) double centre[detail::kStrip], sum[detail::kStrip];
    for (Index j = 0; j < strip.dimension; ++j) {
      centre[j] = strip(0, j);
      sum[j] = 0;
    }
    constexpr Index kShortestColumn = 64;  // That repays being summed alone.
    if (strip.row_stride == 1 && strip.count >= kShortestColumn) {
      for (Index j = 0; j < strip.dimension; ++j)
        sum[j] = detail::sum_of_offsets(strip.data + j * strip.column_stride, strip.count);
    } else {
      detail::for_entries<1>(strip, [&](Index j, const auto& values) {
        for (const double x : values) sum[j] += x - centre[j];
      });
    }
    for (Index j = 0; j < strip.dimension; ++j)
      mean[first + j] = centre[j] + sum[j] / static_cast<double>(strip.count);
  });
}

}  // namespace gaussadvice
