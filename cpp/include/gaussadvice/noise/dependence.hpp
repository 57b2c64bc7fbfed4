// How batches depend on each other, at every lag, from their centred Gram matrix.
#pragma once

#include <cmath>

#include "gaussadvice/noise/batch_gram.hpp"

namespace gaussadvice {

struct Dependence {
  double trace = 0;            // tr K, for the covariance K of one batch.
  double trace_of_square = 0;  // tr K^2.
  double neighbours = 0;       // The correlation of successive batches, over all directions.
  double loud_neighbours = 0;  // The same, with each direction weighted by its squared variance.
  // Z-scores for dependence. The first is for neighbours; the others are the largest beyond them.
  double neighbour_score = 0, lag_score = 0, band_score = 0;
};

// Needs at least four batches, not all equal.
inline Dependence measure_dependence(MatrixIn gram) {
  const Index count = gram.rows();
  const double size = static_cast<double>(count);
  const double centring = variance_of_mean(gram, 1);  // What centring took from every entry.
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(count), squares = sums;  // By lag.
  double successive = 0;
  for (Index k = 0; k < count; ++k) {
    const Index width = count - k;
    const auto row = gram.row(k).tail(width).transpose().array() + centring;
    sums.head(width) += row;
    squares.head(width) += row.square();
    if (width > 3)
      successive +=
          (row.tail(width - 3) * (gram.row(k + 1).tail(width - 3).transpose().array() + centring))
              .sum();
  }
  Dependence found;
  const double far_squares = squares.tail(count - 2).sum() + 1e-300;
  found.trace = gram.trace() / (size - 1);
  found.trace_of_square = far_squares / ((size - 1) * (size - 2) / 2);
  found.neighbours = sums[1] / (size - 1) / (sums[0] / size);
  found.loud_neighbours = successive / far_squares * (size - 1) / (size - 3);

  // A score is scaled by its own terms if they are large, so that a few wild batches give none.
  const auto score = [&](Index first, Index last) {
    const Index lags = last - first + 1;
    const double pairs = static_cast<double>(lags * (2 * count - first - last)) / 2;
    const double variance =
        std::max(squares.segment(first, lags).sum(), pairs * found.trace_of_square);
    return std::abs(sums.segment(first, lags).sum()) / std::sqrt(variance);
  };
  found.neighbour_score = score(1, 1);
  for (Index lag = 2; lag < count; ++lag)
    found.lag_score = std::max(found.lag_score, score(lag, lag));
  // Faint dependence over many lags shows only in their sum.
  for (Index last = 2; last <= count / 3; last *= 2)
    found.band_score = std::max(found.band_score, score(2, last));
  return found;
}

// How much of the structure between batches is a straight-line trend, from 0 to 1.
inline double trend_share(MatrixIn gram) {
  const Vector line = Vector::LinSpaced(gram.rows(), -1, 1);
  Matrix between = gram, trend = line * line.transpose();
  between.diagonal().setZero();
  trend.diagonal().setZero();
  const double along = between.cwiseProduct(trend).sum();
  return along > 0 ? square(along) / (between.squaredNorm() * trend.squaredNorm()) : 0;
}

}  // namespace gaussadvice
