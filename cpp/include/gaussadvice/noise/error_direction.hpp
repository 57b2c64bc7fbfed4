// How loud the noise is along a candidate's error. docs/any-sampler.md has the method.
//
// The error is hidden in the noise of the mean, but if it lay along a loud direction, the batches
// would vary unusually much along the offset g of their mean from the candidate.
#pragma once

#include <cmath>

#include "gaussadvice/noise/batch_gram.hpp"

namespace gaussadvice {

// For the covariance K of one batch.
struct ErrorDirection {
  double usual;   // The variance along a direction that the noise itself favours: tr K^3 / tr K^2.
  double hidden;  // How far above that a direction can be without showing: sqrt(tr K^2 / B).
  double excess;  // An estimate of e' (K - usual) e, for the error e that is seen.
};

// `gram` is of the B batches whose mean is the candidate plus g, about any centre. `projections`
// are their inner products with g, and `squared_offset` is |g|^2.
inline ErrorDirection error_direction(Matrix gram, Vector projections, double squared_offset) {
  const double count = static_cast<double>(gram.rows());
  recentre(gram);
  // Each batch is part of g. Its product with itself says nothing of direction.
  const Eigen::ArrayXd lengths = gram.diagonal();
  projections.array() -= projections.mean() + (lengths - lengths.mean()) / count;
  const double variance_of_mean = lengths.mean() / (count - 1);
  gram.array() += variance_of_mean;
  gram.diagonal().setZero();

  const double trace_of_square = gram.squaredNorm() / (count * (count - 1));
  const double seen = projections.squaredNorm() / (count - 1);
  const double bulk = trace_of_square / (count * variance_of_mean);
  const double favoured = projections.dot(gram * projections) / (count * (count - 1) * seen);
  const double usual = seen > 0 ? std::max(bulk, favoured) : bulk;
  return {usual, std::sqrt(trace_of_square / count),
          seen - trace_of_square / count - usual * (squared_offset - variance_of_mean)};
}

}  // namespace gaussadvice
