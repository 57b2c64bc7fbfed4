// The largest eigenvalue of a batch's covariance, from far fewer batches than dimensions.
#pragma once

#include <Eigen/Eigenvalues>
#include <cmath>

#include "gaussadvice/noise/dependence.hpp"

namespace gaussadvice {

namespace detail {

// By Lanczos's method, for the symmetric map `apply` on vectors of the given size.
template <class Apply>
double largest_eigenvalue(Index size, const Apply& apply) {
  constexpr Index kSteps = 14;
  constexpr double kExhausted = 1e-12;  // Below this, what is left of a vector is rounding.
  Vector diagonal(kSteps), below(kSteps), previous = Vector::Zero(size);
  // A chirp has some weight at every frequency, and needs no seed.
  Vector current = Vector::LinSpaced(size, 1, static_cast<double>(size)).array().square().sin();
  current.normalize();
  Index steps = 0;
  double length = 0;
  while (steps < std::min(kSteps, size)) {
    Vector next = apply(current) - length * previous;
    const double along = next.dot(current);
    next -= along * current;
    length = next.norm();
    diagonal[steps] = along;
    below[steps] = length;
    ++steps;
    if (!(length > kExhausted * std::abs(along))) break;
    previous = std::exchange(current, next / length);
  }
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(diagonal.head(steps), below.head(steps - 1),
                                Eigen::EigenvaluesOnly);
  return solver.eigenvalues()[steps - 1];
}

}  // namespace detail

// The largest eigenvalue of the Gram matrix without its diagonal, over the number of batches.
inline double loudest_seen(MatrixIn gram, const Dependence& moments) {
  constexpr double kShortestBatch = 0.1, kLongestBatch = 2.5, kManyDirections = 40;
  // Batches of unequal length pass for a direction. With many directions, each adds little to a
  // length, so all are made equal; otherwise only the longest are cut.
  const bool equalise = moments.trace_of_square * kManyDirections < square(moments.trace);
  const Vector lengths = gram.diagonal() / moments.trace;
  const Eigen::ArrayXd cuts = equalise ? lengths.array().max(kShortestBatch).eval()
                                       : (lengths.array() / kLongestBatch).max(1.0).eval();
  const Vector weights = cuts.rsqrt() * (equalise ? std::sqrt(cuts.mean()) : 1);
  const double eigenvalue = detail::largest_eigenvalue(gram.rows(), [&](const Vector& v) {
    const Vector weighted = weights.cwiseProduct(v);
    const Vector image = gram * weighted / moments.trace - lengths.cwiseProduct(weighted);
    return Vector(weights.cwiseProduct(image));
  });
  // Centring makes every pair of batches disagree a little, which lifts all the eigenvalues.
  const double count = static_cast<double>(gram.rows());
  const double lift = weights.cwiseAbs2().dot(lengths) / count / (count - 1);
  const double share = std::max(eigenvalue - lift, 0.0) / count;  // Of the trace.
  // Equal lengths take from a direction about its own share of it.
  return moments.trace * share * (equalise ? 1 + share / 2 : 1);
}

// Among B batches, a direction of variance s + u over a bulk of variance s is seen as
// s + u + h^2 / u, where h^2 = tr K^2 / B (Baik, Ben Arous and Peche). One with u below h leaves no
// sign, so u is never taken to be less than that.
inline double loudest_variance(MatrixIn gram, const Dependence& moments) {
  const double bulk = moments.trace_of_square / moments.trace;
  const double hidden = std::sqrt(moments.trace_of_square / static_cast<double>(gram.rows()));
  const double half = std::max(loudest_seen(gram, moments) - bulk, 0.0) / 2;
  const double excess = half > hidden ? half + std::sqrt(square(half) - square(hidden)) : hidden;
  return std::min(bulk + excess, std::sqrt(moments.trace_of_square));
}

}  // namespace gaussadvice
