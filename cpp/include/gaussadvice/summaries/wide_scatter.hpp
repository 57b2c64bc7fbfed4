// The scatter matrix of rows with so many columns that it lies far outside the cache. As in Goto
// and van de Geijn's matrix product, panels of rows are first packed so that the kernel reads
// memory in order; here they are centred on the way, and the sums go straight to the result.
#pragma once

#include <vector>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/rows.hpp"
#include "gaussadvice/base/tiles.hpp"

namespace gaussadvice {

namespace detail {

// Tuning. A strip stays in the first-level cache, and a block of strips in the second.
inline constexpr Index kPackedRows = 256, kPackedBlockColumns = 96;
static_assert(kPackedBlockColumns % kTileColumns == 0 && kTileRows % simd::kLanes == 0);

// Centred rows, in strips one register wide. Columns past the last are zero.
class PackedPanel {
 public:
  PackedPanel(Index most_rows, Index dimension)
      : strip_length_(most_rows | 1),  // An odd length spreads the strips over the cache's sets.
        packs_(static_cast<std::size_t>(strip_length_ * (dimension + kTileColumns) / simd::kLanes +
                                        strip_length_)) {}

  template <class T>
  void fill(const Rows<T>& rows, VectorIn mean) {
    constexpr Index kRowsAtOnce = 8;  // Of row-major data, which are read as so many streams.
    depth_ = rows.count;
    const Index step = rows.column_stride == 1 ? kRowsAtOnce : depth_;
    for (Index first = 0; first < depth_; first += step) {
      const Index last = std::min(first + step, depth_);
      for (Index j = 0; j < rows.dimension; j += simd::kLanes) {
        simd::Pack* out = packs_.data() + j / simd::kLanes * strip_length_;
        const auto copy = [&](auto width, auto stride) {
          for (Index k = first; k < last; ++k) {
            const T* values = rows.row(k) + j * stride;
            simd::Pack pack{};
            for (Index lane = 0; lane < width; ++lane)
              pack[lane] = values[lane * stride] - mean[j + lane];
            out[k] = pack;
          }
        };
        constexpr std::integral_constant<Index, simd::kLanes> kFull;
        if (rows.dimension - j < kFull) {
          copy(rows.dimension - j, rows.column_stride);
        } else if (rows.column_stride == 1) {
          copy(kFull, std::integral_constant<Index, 1>());
        } else {
          copy(kFull, rows.column_stride);
        }
      }
    }
  }

  // Adds the products of the tile's columns from i and those from j to `out`. The first panel sets
  // it instead.
  void add_tile(Index i, Index j, bool is_first, MatrixOut& out) const {
    const Index height = std::min<Index>(kTileRows, out.rows() - i);
    const Index width = std::min(kTileColumns, out.cols() - j);
    for (Index r = 0; r < height; ++r)
      for (Index c = 0; c < width; c += kPadding) __builtin_prefetch(&out(i + r, j + c), 1);
    simd::Pack sums[kTileRows][kTilePacks];
    multiply(strip(i), strip(j), sums);
    for (Index r = 0; r < height; ++r) {
      double* line = &out(i + r, j);
      if (width < kTileColumns) {
        for (Index c = 0; c < width; ++c)
          line[c] = (is_first ? 0 : line[c]) + sums[r][c / simd::kLanes][c % simd::kLanes];
        continue;
      }
      for (int p = 0; p < kTilePacks; ++p, line += simd::kLanes)
        simd::store(line, is_first ? sums[r][p] : sums[r][p] + simd::load(line));
    }
  }

 private:
  const simd::Pack* strip(Index column) const {
    return packs_.data() + column / simd::kLanes * strip_length_;
  }

  void multiply(const simd::Pack* left, const simd::Pack* right,
                simd::Pack (&out)[kTileRows][kTilePacks]) const {
    simd::Pack sums[kTileRows][kTilePacks] = {};  // Apart from `out`, so as to stay in registers.
    for (Index k = 0; k < depth_; ++k) {
#pragma GCC unroll 8
      for (int r = 0; r < kTileRows; ++r) {
        const auto* lanes =
            reinterpret_cast<const double*>(left + r / simd::kLanes * strip_length_ + k);
#pragma GCC unroll 3
        for (int p = 0; p < kTilePacks; ++p)
          sums[r][p] += lanes[r % simd::kLanes] * right[p * strip_length_ + k];
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < kTileRows; ++r)
#pragma GCC unroll 3
      for (int p = 0; p < kTilePacks; ++p) out[r][p] = sums[r][p];
  }

  Index strip_length_, depth_ = 0;
  std::vector<simd::Pack> packs_;
};

}  // namespace detail

// scatter = (X - mean)'(X - mean), on threads. Needs at least one row, and memory for one panel.
template <class T>
void wide_scatter(const Rows<T>& rows, VectorIn mean, MatrixOut scatter,
                  const Interrupt& interrupt = never_interrupt) {
  using namespace detail;
  const Index d = rows.dimension;
  const Index depth = ceil_div(rows.count, ceil_div(rows.count, kPackedRows));
  PackedPanel panel(depth, d);
  for (Index first = 0; first < rows.count; first += depth) {
    panel.fill(rows.slice(first, std::min(first + depth, rows.count)), mean);
    const auto add_block = [&](Index begin, Index end) {
      for (Index i = begin; i < d; i += kTileRows)
        for (Index j = begin; j < std::min(end, i + kTileRows); j += kTileColumns)
          panel.add_tile(i, j, first == 0, scatter);
    };
    parallel_ranges(d, kPackedBlockColumns, add_block, interrupt);
  }
  mirror_lower(scatter);
}

}  // namespace gaussadvice
