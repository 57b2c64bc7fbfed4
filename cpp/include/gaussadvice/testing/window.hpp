// The error of an average of candidates, each tested on the rows that came after it.
// docs/any-sampler.md has the formula.
#pragma once

#include <cmath>

#include "gaussadvice/base/types.hpp"

namespace gaussadvice {

// Over s stages and p features: row j of `moves` (s by p) is the candidate of stage j, and row j of
// `means` (s by p) the mean of its `rows[j]` rows. Both are whitened, and measured from one anchor.
// With weights in proportion to `rows`, the answer is `follow` times the moves' `average`.
struct Window {
  Vector weights, average, mean;
  double agreement = 0;  // The weighted sum of <moves[j], means[j]>.
  double spread = 0;     // The candidates' mean squared distance from their average.

  Window(VectorIn rows, MatrixIn moves, MatrixIn means)
      : weights(rows / rows.sum()),
        average(Vector::Zero(moves.cols())),
        mean(Vector::Zero(moves.cols())) {
    for (Index j = 0; j < weights.size(); ++j) {
      average += weights[j] * moves.row(j).transpose();
      mean += weights[j] * means.row(j).transpose();
      agreement += weights[j] * moves.row(j).dot(means.row(j));
      spread += weights[j] * moves.row(j).squaredNorm();
    }
    spread = std::max(spread - length(), 0.0);
  }

  double length() const { return average.squaredNorm(); }
  double distance() const { return mean.squaredNorm(); }

  // An unbiased estimate of what following the candidates takes off the anchor's squared error.
  double gain(double follow) const { return follow * (2 * agreement - follow * length()); }
};

// Roughly what a bound adds to an estimate. It only weighs one window against another.
struct Margin {
  double trace_of_square, loudest;  // Of one row's noise.

  double operator()(double rows, double spread) const {
    constexpr double kDeviations = 2.5, kUsualError = 3;  // The error is in units of `pairs`.
    const double pairs = std::sqrt(2 * trace_of_square) / rows;
    return kDeviations *
           std::sqrt(square(pairs) + 4 * loudest / rows * (kUsualError * pairs + spread));
  }
};

// Which of the first `choices` stages a window should start at. It is judged by the candidates
// alone, with the last one standing in for the truth.
inline Index best_window_start(VectorIn rows, MatrixIn moves, Index choices, const Margin& margin) {
  const auto last = moves.row(moves.rows() - 1);
  Eigen::RowVectorXd sum = Eigen::RowVectorXd::Zero(moves.cols());
  double count = 0, squares = 0, least = HUGE_VAL;
  Index best = 0;
  for (Index j = moves.rows() - 1; j >= 0; --j) {
    count += rows[j];
    sum += rows[j] * (moves.row(j) - last);
    squares += rows[j] * (moves.row(j) - last).squaredNorm();
    if (j >= choices) continue;
    const double error = sum.squaredNorm() / square(count);
    const double cost = error + margin(count, std::max(squares / count - error, 0.0));
    if (!(cost <= least)) continue;
    least = cost;
    best = j;
  }
  return best;
}

}  // namespace gaussadvice
