// One slow column among many fast ones, which no sum over the columns would show.
#pragma once

#include <cmath>

#include "gaussadvice/noise/batch_gram.hpp"

namespace gaussadvice {

// The column whose successive batches are most plainly alike, or -1 if chance explains them all.
inline Index slowest_column(MatrixIn batches) {
  constexpr double kSquaredScore = 8;  // Beyond twice the log of the width: 1 survey in 500.
  constexpr Index kBlock = 128, kAhead = 4;
  using Block = Eigen::Array<double, 1, Eigen::Dynamic, Eigen::RowMajor, 1, kBlock>;
  const Index count = batches.rows(), width = batches.cols();
  double highest = kSquaredScore + 2 * std::log(static_cast<double>(width));
  Index slowest = -1;
  for (Index first = 0; first < width; first += kBlock) {
    const Index size = std::min(kBlock, width - first);
    const auto row = [&](Index k) { return batches.row(k).segment(first, size).array(); };
    Block mean = Block::Zero(size), reach = mean, squares = mean, products = mean, scatter = mean;
    for (Index k = 0; k < count; ++k) {
      prefetch_batch(batches, k + kAhead, first, size);
      mean += row(k);
      reach = reach.max((row(k) - row(0)).abs());
    }
    mean /= static_cast<double>(count);
    const Block scale = (reach + 1e-300).inverse();  // Keeps fourth powers in range.
    Block previous = Block::Zero(size);
    for (Index k = 0; k < count; ++k) {
      const Block current = (row(k) - mean) * scale;
      squares += current.square();
      products += current * previous;
      scatter += (current * previous).square();
      previous = current;
    }
    // Scaled by its own terms' scatter if that is large, so two rare events in a row give no score.
    const double pairs = static_cast<double>(count);
    const Block variance = (scatter - products.square() / pairs).max(squares.square() / pairs);
    const Block scores = (reach > 0).select(products.max(0.0).square() / (variance + 1e-300), 0);
    Index at = 0;
    if (!(scores.maxCoeff(&at) > highest)) continue;
    highest = scores[at];
    slowest = first + at;
  }
  return slowest;
}

}  // namespace gaussadvice
