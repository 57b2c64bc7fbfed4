// How batches depend on each other, at every lag, from their centred Gram matrix.
#pragma once

#include <cmath>

#include "gaussadvice/noise/batch_gram.hpp"

namespace gaussadvice {

// How plain dependence must be. Independent batches pass each about once in 200 surveys, and that
// costs only rows.
inline constexpr double kSquaredLagScore = 7;  // Beyond twice the log of the number of lags.
inline constexpr double kBandScore = 3.3;

struct Dependence {
  double trace = 0;            // tr K, for the covariance K of one batch.
  double trace_of_square = 0;  // tr K^2.
  double neighbours = 0;       // The correlation of successive batches, over all directions.
  double loud_neighbours = 0;  // The same, with each direction weighted by its squared variance.
  Index reach = 1;             // The longest lag at which dependence is plainly seen.
  bool faint = false;          // Whether dependence beyond neighbours shows in a sum over lags.
};

// Needs at least four batches, not all equal.
inline Dependence measure_dependence(MatrixIn gram) {
  const Index count = gram.rows();
  constexpr double kFewPairs = 8;  // So few terms are not believed to have no scatter.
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

  // A score is scaled by its own terms' scatter if that is large, so a few wild batches give none.
  const auto squared_score = [&](Index first, Index last) {
    const Index lags = last - first + 1;
    const double pairs = static_cast<double>(lags * (2 * count - first - last)) / 2;
    const double sum = sums.segment(first, lags).sum();
    const double scatter = squares.segment(first, lags).sum() - square(sum) / (pairs + kFewPairs);
    return square(sum) / std::max(scatter, pairs * found.trace_of_square);
  };
  const double plain = kSquaredLagScore + 2 * std::log(size);
  // Dependence at shorter lags makes longer ones noisier (Bartlett): one lag by its squares, and a
  // band of lags by the square of its sum.
  const auto correlation = [&](Index lag) {
    return sums[lag] / static_cast<double>(count - lag) / found.trace;
  };
  double of_lag = 1 + 2 * square(correlation(1)), of_band = 1 + 2 * std::max(correlation(1), 0.0);
  for (Index lag = 2; lag < count; ++lag) {
    // Bands are 2, 3 to 4, 5 to 8 and so on, up to a third of the batches.
    const bool starts_band = ((lag - 1) & (lag - 2)) == 0 && 6 * (lag - 1) <= count;
    if (starts_band) {
      const Index last = 2 * (lag - 1);
      found.faint |= squared_score(2, last) > square(kBandScore);
      const bool is_positive = sums.segment(lag, last - lag + 1).sum() > 0;
      if (is_positive && squared_score(lag, last) > plain * square(of_band)) found.reach = lag;
    }
    if (!(squared_score(lag, lag) > plain * of_lag)) continue;
    found.reach = lag;
    of_lag += 2 * square(correlation(lag));
    of_band += 2 * std::max(correlation(lag), 0.0);
  }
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
