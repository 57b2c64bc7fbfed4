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
  Vector diagonal(kSteps), below(kSteps), previous = Vector::Zero(size);
  // A chirp has some weight at every frequency, and needs no seed.
  Vector current = Vector::LinSpaced(size, 1, static_cast<double>(size)).array().square().sin();
  current.normalize();
  Index steps = 0;
  for (double length = 0; steps < std::min(kSteps, size);) {
    Vector next = apply(current) - length * previous;
    diagonal[steps] = next.dot(current);
    next -= diagonal[steps] * current;
    length = below[steps] = next.norm();
    if (!(length > 1e-12 * std::abs(diagonal[steps++]))) break;
    previous = std::exchange(current, next / length);
  }
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(diagonal.head(steps), below.head(steps - 1),
                                Eigen::EigenvaluesOnly);
  return solver.eigenvalues()[steps - 1];
}

}  // namespace detail

// Among B batches, a direction of variance s + u over a bulk of variance s gives their Gram matrix,
// without its diagonal, the eigenvalue B s + B u + tr K^2 / u (Baik, Ben Arous and Peche). One with
// u below sqrt(tr K^2 / B) leaves no sign, so u is never taken to be less than that.
inline double loudest_variance(MatrixIn gram, const Dependence& moments) {
  constexpr double kLongestBatch = 2.5, kManyDirections = 40;
  const double size = static_cast<double>(gram.rows());
  // From here on, variances are fractions of the trace.
  const double bulk = moments.trace_of_square / square(moments.trace);
  // Batches of unequal length pass for a direction. With many directions, each adds little to a
  // length, so all are made equal; otherwise only the longest are cut.
  const bool equalise = bulk * kManyDirections < 1;
  const Vector lengths = gram.diagonal() / moments.trace;
  const Eigen::ArrayXd cuts = equalise ? lengths.array().max(0.1).eval()
                                       : (lengths.array() / kLongestBatch).max(1.0).eval();
  const Vector weights = cuts.rsqrt() * (equalise ? std::sqrt(cuts.mean()) : 1);
  const double eigenvalue = detail::largest_eigenvalue(gram.rows(), [&](const Vector& v) {
    const Vector weighted = weights.cwiseProduct(v);
    return Vector(
        weights.cwiseProduct(gram * weighted / moments.trace - lengths.cwiseProduct(weighted)));
  });
  const double reach = std::max(eigenvalue / size - bulk, 0.0) / 2;
  const double hidden = std::sqrt(bulk / size);
  const double excess = reach > hidden ? reach + std::sqrt(square(reach) - square(hidden)) : hidden;
  // Equal lengths take twice its own share from a direction.
  const double loudest = (bulk + excess) * (equalise ? 1 + 2 * excess : 1);
  return moments.trace * std::min(loudest, std::sqrt(bulk));
}

}  // namespace gaussadvice
