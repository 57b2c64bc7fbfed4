// A read-only view of samples in the caller's memory, with any strides.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "gaussadvice/base/types.hpp"

namespace gaussadvice {

template <class T>
struct Rows {
  const T* data;
  Index count, dimension;
  Index row_stride, column_stride;  // In elements; may be zero or negative.

  static Rows contiguous(const T* data, Index count, Index dimension) {
    return {data, count, dimension, dimension, 1};
  }
  static Rows of(MatrixIn matrix) {
    return {matrix.data(), matrix.rows(), matrix.cols(), matrix.outerStride(), 1};
  }

  const T* row(Index i) const { return data + i * row_stride; }
  T operator()(Index i, Index j) const { return row(i)[j * column_stride]; }

  Rows slice(Index begin, Index end) const {
    return {row(begin), end - begin, dimension, row_stride, column_stride};
  }
  Rows columns(Index begin, Index end) const {
    return {data + begin * column_stride, count, end - begin, row_stride, column_stride};
  }

  // out[i * stride + j] = rows(i, j) - centre[j], reading memory in the order that it is stored.
  void centre_into(const double* __restrict centre, double* __restrict out, Index stride) const {
    if (column_stride == 1) {
      for (Index i = 0; i < count; ++i) {
        const T* __restrict values = row(i);
        for (Index j = 0; j < dimension; ++j) out[i * stride + j] = values[j] - centre[j];
      }
      return;
    }
    constexpr Index kBand = 8;  // One cache line of the output.
    for (Index first = 0; first < dimension; first += kBand) {
      const Index last = std::min(first + kBand, dimension);
      for (Index i = 0; i < count; ++i) {
        // Each column's run is too short for the hardware to foresee the next band's.
        const Index ahead = std::min(last + i % kBand, dimension - 1);
        __builtin_prefetch(row(i) + ahead * column_stride);
        for (Index j = first; j < last; ++j) out[i * stride + j] = (*this)(i, j) - centre[j];
      }
    }
  }
};

}  // namespace gaussadvice
