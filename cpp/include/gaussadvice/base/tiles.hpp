// The product kernel behind every Gram matrix: C += A' B in register tiles, with no packing and, on
// one thread, no allocation. Operands are padded with zero columns to a multiple of kPadding.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/simd.hpp"

namespace gaussadvice {

inline constexpr Index kPadding = 8;  // The doubles in a cache line.
inline constexpr Index kWide = 512;   // Products with more columns than this use threads.

// A zero-filled row-major buffer whose rows start on cache lines.
class Padded {
 public:
  Padded(Index rows, Index columns)
      : rows_(rows),
        columns_(columns),
        // An odd number of cache lines a row spreads a column over all cache sets.
        stride_(round_up(columns, kPadding) | kPadding),
        lines_(static_cast<std::size_t>(round_up(rows, kPadding) * stride_ / kPadding)) {}

  double* row(Index i) { return reinterpret_cast<double*>(lines_.data()) + i * stride_; }
  const double* row(Index i) const {
    return reinterpret_cast<const double*>(lines_.data()) + i * stride_;
  }
  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index stride() const { return stride_; }
  Eigen::Map<Matrix, 0, Eigen::OuterStride<>> matrix() {
    return {row(0), rows_, columns_, Eigen::OuterStride<>(stride_)};
  }
  Eigen::Map<const Matrix, 0, Eigen::OuterStride<>> matrix() const {
    return {row(0), rows_, columns_, Eigen::OuterStride<>(stride_)};
  }
  void clear() { std::fill(lines_.begin(), lines_.end(), Line{}); }

 private:
  struct alignas(64) Line {
    double values[kPadding];
  };
  Index rows_, columns_, stride_;
  std::vector<Line> lines_;
};

// How a product reads its left operand: C += A' B, or C += A B.
enum class Left { kTransposed, kPlain };

namespace detail {

// A tile's sums fill three quarters of the vector registers.
inline constexpr int kTileRows = simd::kLanes == 8 ? 8 : 4;
inline constexpr int kTilePacks = 3;
inline constexpr Index kTileColumns = kTilePacks * simd::kLanes;

// c(i + r, j + s) += sum of a(k, i + r) b(k, j + s) over k in `depth`, for one tile.
template <Left Layout, int Packs>
void add_tile(const Padded& a, const Padded& b, Index i, Index j, std::pair<Index, Index> depth,
              Padded& c) {
  simd::Pack sums[kTileRows][Packs];
#pragma GCC unroll 8
  for (int r = 0; r < kTileRows; ++r)
#pragma GCC unroll 3
    for (int p = 0; p < Packs; ++p) sums[r][p] = simd::load(c.row(i + r) + j + p * simd::kLanes);
  const Index apart = Layout == Left::kPlain ? a.stride() : 1;
  for (Index k = depth.first; k < depth.second; ++k) {
    const double* left = Layout == Left::kPlain ? a.row(i) + k : a.row(k) + i;
    const double* right = b.row(k) + j;
#pragma GCC unroll 8
    for (int r = 0; r < kTileRows; ++r)
#pragma GCC unroll 3
      for (int p = 0; p < Packs; ++p)
        sums[r][p] += left[r * apart] * simd::load(right + p * simd::kLanes);
  }
#pragma GCC unroll 8
  for (int r = 0; r < kTileRows; ++r)
#pragma GCC unroll 3
    for (int p = 0; p < Packs; ++p) simd::store(c.row(i + r) + j + p * simd::kLanes, sums[r][p]);
}

template <Left Layout = Left::kTransposed>
void add_tile(const Padded& a, const Padded& b, Index i, Index j, Index end,
              std::pair<Index, Index> depth, Padded& c) {
  if (depth.first >= depth.second) return;
  switch ((end - j) / simd::kLanes) {
    case 1: return add_tile<Layout, 1>(a, b, i, j, depth, c);
    case 2: return add_tile<Layout, 2>(a, b, i, j, depth, c);
    default: return add_tile<Layout, 3>(a, b, i, j, depth, c);
  }
}

}  // namespace detail

// c(i, j) += sum of a(k, i) b(k, j) over k in depth(i0, i1, j0, j1), a half-open range for the
// tile of rows [i0, i1) and columns [j0, j1). With `lower`, entries above the diagonal are
// unspecified. c must not alias a or b.
template <Left Layout = Left::kTransposed, class Depth>
void add_product(const Padded& a, const Padded& b, bool lower, const Depth& depth, Padded& c) {
  using namespace detail;
  // A block of b's columns stays in the second-level cache while c is swept along its rows.
  const Index width = round_up(c.columns(), simd::kLanes);
  constexpr Index kCachedEntries = 48'000, kWidestTile = kTilePacks * kPadding;
  const Index block = round_up(1 + kCachedEntries / (b.rows() + 1), kWidestTile);
  const auto sweep = [&](Index first) {
    for (Index i = lower ? first : 0; i < c.rows(); i += kTileRows) {
      const Index last = std::min({first + block, width, lower ? i + kTileRows : width});
      for (Index j = first; j < last; j += kTileColumns) {
        const Index end = std::min(j + kTileColumns, last);
        add_tile<Layout>(a, b, i, j, end, depth(i, i + kTileRows, j, end), c);
      }
    }
  };
  if (width > kWide)
    return parallel_for(ceil_div(width, block), [&](Index k) { sweep(k * block); });
  for (Index first = 0; first < width; first += block) sweep(first);
}

// The same for the kPadding rows from `band` and the columns [first, last), over k in depth(j0).
// `band` and `first` are multiples of kPadding.
template <class Depth>
void add_band(const Padded& a, const Padded& b, Index band, Index first, Index last,
              const Depth& depth, Padded& c) {
  using namespace detail;
  last = round_up(last, simd::kLanes);
  for (Index j = first; j < last; j += kTileColumns)
    for (Index i = band; i < band + kPadding; i += kTileRows)
      add_tile(a, b, i, j, std::min(j + kTileColumns, last), depth(j), c);
}

// The lower triangle of gram += x'x, over the first `count` rows of x.
inline void add_gram(const Padded& x, Index count, Padded& gram) {
  add_product(
      x, x, true, [count](Index, Index, Index, Index) { return std::pair{Index{0}, count}; }, gram);
}

}  // namespace gaussadvice
