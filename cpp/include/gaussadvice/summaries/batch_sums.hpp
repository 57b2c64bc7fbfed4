// Sums over consecutive batches of rows. Every sum takes its terms one at a time in row order, so
// its bits do not depend on how the rows were cut into chunks, on their layout or on threads.
#pragma once

#include "gaussadvice/base/tiles.hpp"
#include "gaussadvice/summaries/columns.hpp"

namespace gaussadvice {

// With products, a batch's sums are those of x, then of the lower triangle of x x' row by row.
constexpr Index sums_with_products(Index dimension) { return dimension * (dimension + 3) / 2; }

// Where row i of that triangle starts.
constexpr Index product_row(Index dimension, Index i) { return dimension + i * (i + 1) / 2; }

namespace detail {

inline constexpr Index kWorkPerTask = 1 << 21;  // Multiply-adds that repay starting a thread.

// The rows of a chunk that fall in each batch, given that `before` rows came earlier.
template <class T>
struct BatchedRows {
  Rows<T> rows;
  Index before, size;

  Index first_batch() const { return before / size; }
  Index end_batch() const { return ceil_div(before + rows.count, size); }
  Rows<T> of(Index batch) const {
    return rows.slice(std::max<Index>(batch * size - before, 0),
                      std::min((batch + 1) * size - before, rows.count));
  }
};

template <class T>
void add_offsets(const BatchedRows<T>& chunk, VectorIn origin, MatrixOut sums) {
  for_column_strips(chunk.rows, [&](const Rows<T>& strip, Index first) {
    const BatchedRows<T> narrow{strip, chunk.before, chunk.size};
    const double* centre = origin.data() + first;
    for (Index batch = narrow.first_batch(); batch < narrow.end_batch(); ++batch) {
      double* sum = &sums(batch, first);
      for_entries<4>(narrow.of(batch), [=](Index j, const auto& values) {
        double total = sum[j];
        for (const double x : values) total += x - centre[j];
        sum[j] = total;
      });
    }
  });
}

template <class T>
void add_products(const BatchedRows<T>& chunk, VectorIn origin, MatrixOut sums) {
  constexpr Index kPanel = 128;
  const Index d = origin.size(), first = chunk.first_batch(), count = chunk.end_batch() - first;
  const auto add = [&](Index begin, Index end) {
    Padded panel(std::min(kPanel, chunk.size), d), gram(d, d);
    for (Index batch = first + begin; batch < first + end; ++batch) {
      const Rows<T> rows = chunk.of(batch);
      for (Index i = 0; i < d; ++i)
        std::copy_n(&sums(batch, product_row(d, i)), i + 1, gram.row(i));
      for (Index at = 0; at < rows.count; at += kPanel) {
        const Index size = std::min(kPanel, rows.count - at);
        rows.slice(at, at + size).centre_into(origin.data(), panel.row(0), panel.stride());
        add_gram(panel, size, gram);
      }
      for (Index i = 0; i < d; ++i)
        std::copy_n(gram.row(i), i + 1, &sums(batch, product_row(d, i)));
    }
  };
  // A wide product is threaded already.
  const Index grain = d > kWide ? count : 1 + 4 * kWorkPerTask / (chunk.size * d * d);
  parallel_ranges(count, grain, add);
}

}  // namespace detail

// Adds each row, less `origin`, to row (its number / batch_size) of `sums`. The first has the
// number `before`. If `sums` is wider than the rows, it takes their products too.
template <class T>
void add_to_batches(const Rows<T>& rows, VectorIn origin, Index before, Index batch_size,
                    MatrixOut sums) {
  const detail::BatchedRows<T> chunk{rows, before, batch_size};
  detail::add_offsets(chunk, origin, sums);
  if (sums.cols() > rows.dimension) detail::add_products(chunk, origin, sums);
}

// Merges neighbouring batches into the first half of `sums`, and clears the second.
inline void merge_pairs(MatrixOut sums) {
  const Index half = sums.rows() / 2;
  for (Index k = 0; k < half; ++k) sums.row(k) = sums.row(2 * k) + sums.row(2 * k + 1);
  sums.bottomRows(half).setZero();
}

// out[j] is the sum of the batches from edges[j] up to edges[j + 1].
inline void sum_runs(MatrixIn sums, const std::vector<Index>& edges, MatrixOut out) {
  out.setZero();
  for (Index j = 0; j < out.rows(); ++j)
    for (Index k = edges[j]; k < edges[j + 1]; ++k) out.row(j) += sums.row(k);
}

}  // namespace gaussadvice
