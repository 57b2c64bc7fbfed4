// Mahalanobis distances under a precision matrix diag(p) - B'B, in one pass over the rows.
#pragma once

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/rows.hpp"
#include "gaussadvice/base/simd.hpp"

namespace gaussadvice {

namespace detail {

inline constexpr Index kRowsTogether = 4, kDualsTogether = 3;

// sums(r, k) += offsets.row(r) . duals.row(k), for kRowsTogether rows and `Count` duals of `width`.
template <Index Count>
void add_dots(const double* offsets, Index offset_stride, const double* duals, Index dual_stride,
              Index width, double* sums, Index sum_stride) {
  simd::Pack packs[kRowsTogether][Count] = {};
  const Index whole = width / simd::kLanes * simd::kLanes;
  for (Index j = 0; j < whole; j += simd::kLanes)
#pragma GCC unroll 4
    for (Index r = 0; r < kRowsTogether; ++r)
#pragma GCC unroll 3
      for (Index k = 0; k < Count; ++k)
        packs[r][k] +=
            simd::load(offsets + r * offset_stride + j) * simd::load(duals + k * dual_stride + j);
  for (Index r = 0; r < kRowsTogether; ++r)
    for (Index k = 0; k < Count; ++k) {
      double sum = 0;
      for (Index lane = 0; lane < simd::kLanes; ++lane) sum += packs[r][k][lane];
      for (Index j = whole; j < width; ++j)
        sum += offsets[r * offset_stride + j] * duals[k * dual_stride + j];
      sums[r * sum_stride + k] += sum;
    }
}

}  // namespace detail

// out[i] = sum of p x^2 - |B x|^2 for x = rows[i] - mean. `duals` is B, of k by d.
template <class T>
void low_rank_distances(const Rows<T>& rows, VectorIn mean, VectorIn precisions, MatrixIn duals,
                        VectorOut out, const Interrupt& interrupt = never_interrupt) {
  using namespace detail;
  // A strip of B's columns stays in the cache while a panel of rows passes over it.
  constexpr Index kStrip = 1024, kPanel = 64, kWorkAThread = 1 << 21;
  const Index d = rows.dimension, rank = duals.rows();
  const auto measure = [&](Index begin, Index end) {
    Matrix offsets = Matrix::Zero(kRowsTogether, std::min(kStrip, d)), along(kPanel, rank);
    for (Index top = begin; top < end; top += kPanel) {
      const Index height = std::min(kPanel, end - top);
      along.setZero();
      out.segment(top, height).setZero();
      for (Index left = 0; left < d; left += kStrip) {
        const Index width = std::min(kStrip, d - left);
        for (Index i = 0; i < height; i += kRowsTogether) {
          const Rows<T> part{rows.data + (top + i) * rows.row_stride + left * rows.column_stride,
                             std::min(kRowsTogether, height - i), width, rows.row_stride,
                             rows.column_stride};
          part.centre_into(mean.data() + left, offsets.data(), offsets.cols());
          for (Index r = 0; r < part.count; ++r)
            out[top + i + r] +=
                offsets.row(r).head(width).cwiseAbs2().dot(precisions.segment(left, width));
          for (Index k = 0; k < rank; k += kDualsTogether) {
            const Index rest = rank - k;
            const auto add = rest == 1 ? add_dots<1> : rest == 2 ? add_dots<2> : add_dots<3>;
            add(offsets.data(), offsets.cols(), duals.row(k).data() + left, duals.outerStride(),
                width, &along(i, k), rank);
          }
        }
      }
      out.segment(top, height) -= along.topRows(height).rowwise().squaredNorm();
    }
  };
  const Index panels = 1 + kWorkAThread / (kPanel * d * (rank + 4));
  parallel_ranges(rows.count, kPanel * panels, measure, interrupt);
}

}  // namespace gaussadvice
