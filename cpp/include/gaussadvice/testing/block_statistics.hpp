// The testers' statistics on every block of a partition at once. Each is a sum over the block's
// cells of terms that one pass over the rows gives, so no block is ever projected out.
#pragma once

#include "gaussadvice/summaries/moments.hpp"
#include "gaussadvice/testing/partitions.hpp"

namespace gaussadvice {

// out[j] = n |mean on block j|^2, for the mean (d) of n = `count` rows.
inline void block_mean_statistics(const Partition& partition, double count, VectorIn mean,
                                  VectorOut out) {
  for (Index j = 0; j < partition.blocks(); ++j) {
    double sum = 0;
    for (const Index i : partition.block(j)) sum += square(mean[i]);
    out[j] = count * sum;
  }
}

// For the rows X (n by d), adds X'X to `gram` (d by d). Unless `fourth` is empty, it adds
// (X*X)'(X*X) to that (d by d), * being the entrywise product.
template <class T>
void add_raw_moments(const Rows<T>& rows, MatrixOut gram, MatrixOut fourth,
                     const Interrupt& interrupt = never_interrupt) {
  struct Sums {
    Padded gram, fourth;
  };
  const Index d = rows.dimension;
  const Index grain = gram_grain(rows.count, d);
  const Vector origin = Vector::Zero(d);
  std::vector<Sums> pieces(ceil_div(rows.count, grain),
                           {Padded(d, d), Padded(fourth.rows(), fourth.rows())});
  const auto read = [&](Index begin, Index end) {
    Sums& sums = pieces[begin / grain];
    Padded panel(std::min(kPanelRows, end - begin), d);
    for (Index first = begin; first < end; first += kPanelRows) {
      const Index size = std::min(kPanelRows, end - first);
      rows.slice(first, first + size).centre_into(origin.data(), panel.row(0), panel.stride());
      add_gram(panel, size, sums.gram);
      if (pieces.size() == 1) interrupt();
      if (fourth.size() == 0) continue;
      panel.matrix().topRows(size) = panel.matrix().topRows(size).cwiseAbs2();
      add_gram(panel, size, sums.fourth);
    }
  };
  parallel_ranges(rows.count, grain, read, interrupt);
  for (const Sums& piece : pieces) {
    gram += piece.gram.matrix();
    fourth += piece.fourth.matrix();
  }
  mirror_lower(gram);
  mirror_lower(fourth);
}

// Cai and Ma's T_n (Definition B.5), an unbiased estimate of |Sigma - I|_F^2 from n zero-mean rows
// x_i of length d. With G = X'X,
//   T_n = (|G|_F^2 - sum |x_i|^4) / (n (n - 1)) - 2 tr G / n + d.
// XX' has the same norm and trace as X'X, so the smaller of the two is formed.
template <class T>
double covariance_statistic(const Rows<T>& rows, const Interrupt& interrupt = never_interrupt) {
  constexpr Index kRowsAtOnce = 16;
  const Rows<T> transposed{rows.data, rows.dimension, rows.count, rows.column_stride,
                           rows.row_stride};
  const Rows<T>& tall = rows.count >= rows.dimension ? rows : transposed;
  Matrix gram = Matrix::Zero(tall.dimension, tall.dimension);
  Matrix unused;
  add_raw_moments(tall, gram, unused, interrupt);
  const Vector origin = Vector::Zero(rows.dimension);
  Matrix panel(std::min(rows.count, kRowsAtOnce), rows.dimension);
  double own_products = 0;
  for (Index first = 0; first < rows.count; first += panel.rows()) {
    const Index size = std::min(panel.rows(), rows.count - first);
    rows.slice(first, first + size).centre_into(origin.data(), panel.data(), panel.cols());
    for (Index i = 0; i < size; ++i) own_products += square(panel.row(i).squaredNorm());
  }
  const double n = static_cast<double>(rows.count);
  return (gram.squaredNorm() - own_products) / (n * (n - 1)) - 2 * gram.trace() / n +
         static_cast<double>(rows.dimension);
}

// tr W and tr W^2 for the scatter W of the rows (n by d) about their mean, again from the smaller
// of the two Gram matrices.
inline std::pair<double, double> scatter_traces(MatrixIn rows) {
  const bool tall = rows.rows() >= rows.cols();
  const Index length = std::max(rows.rows(), rows.cols());
  const Index width = std::min(rows.rows(), rows.cols());
  Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(rows.cols());
  for (const auto row : rows.rowwise()) mean += row / static_cast<double>(rows.rows());
  Padded centred(length, width), gram(width, width);
  if (tall)
    centred.matrix() = rows.rowwise() - mean;
  else
    centred.matrix() = (rows.rowwise() - mean).transpose();
  add_gram(centred, length, gram);
  double squares = 0;
  for (Index i = 0; i < width; ++i)
    squares += 2 * gram.matrix().row(i).head(i).squaredNorm() + square(gram.row(i)[i]);
  return {gram.matrix().trace(), squares};
}

// out[j] = T_n on block j, from add_raw_moments' sums G and H (each d by d). It is the sum, over
// the block's cells, of (G_ab^2 - H_ab) / (n (n - 1)), plus 1 - 2 G_aa / n on the diagonal.
// With `fourth` empty, H_ab's Gaussian expectation given G, (G_aa G_bb + 2 G_ab^2) / (n + 2),
// stands in: the statistic keeps its mean and loses variance.
inline void block_covariance_statistics(const Partition& partition, double n, MatrixIn gram,
                                        MatrixIn fourth, VectorOut out) {
  Matrix cells = gram.cwiseAbs2();
  if (fourth.size() > 0)
    cells -= fourth;
  else
    cells -= (gram.diagonal() * gram.diagonal().transpose() + 2 * cells) / (n + 2);
  cells /= n * (n - 1);
  cells.diagonal().array() += 1 - 2 * gram.diagonal().array() / n;
  for (Index j = 0; j < partition.blocks(); ++j) {
    const auto block = partition.block(j);
    double sum = 0;
    for (Index a = 0; a < block.size(); ++a) {
      const double* row = &cells(block[a], 0);
      double left_of_diagonal = 0;
      for (Index b = 0; b < a; ++b) left_of_diagonal += row[block[b]];
      sum += 2 * left_of_diagonal + row[block[a]];
    }
    out[j] = sum;
  }
}

}  // namespace gaussadvice
