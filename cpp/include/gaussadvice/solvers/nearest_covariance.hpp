// Equation 10: minimise |A - S|_F subject to |vec(A - I)|_1 <= radius and A >= floor I.
// S is `sample`, and every matrix is symmetric and d by d.
#pragma once

#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/base/spectrum.hpp"
#include "gaussadvice/solvers/l1_projection.hpp"
#include "gaussadvice/solvers/solution.hpp"

namespace gaussadvice {

// No matrix in the ball has a least eigenvalue above this; this multiple of I attains it.
inline double highest_floor(Index dimension, double radius) {
  return 1 + radius / static_cast<double>(dimension);
}

namespace detail {

inline Eigen::Map<Vector> flat(Matrix& matrix) { return {matrix.data(), matrix.size()}; }

// Projects on the l1 ball about I, in place.
inline double project_about_identity(Matrix& matrix, double radius, double guess = 0) {
  matrix.diagonal().array() -= 1;
  guess = project_l1(flat(matrix), radius, flat(matrix), guess);
  matrix.diagonal().array() += 1;
  return guess;
}

inline bool clears_floor(const Matrix& matrix, double floor) {
  return is_definite(matrix, Vector::Constant(matrix.rows(), -floor));
}

// The nearest positive semidefinite matrix: the same, without its negative eigenvalues.
inline Matrix positive_part(const Matrix& symmetric) {
  const Spectrum spectrum = decompose(symmetric);
  const Index kept = (spectrum.values.array() > 0).count();
  Matrix part = Matrix::Zero(symmetric.rows(), symmetric.rows());
  if (kept > 0) {
    const Matrix root =
        spectrum.vectors.rightCols(kept) * spectrum.values.tail(kept).cwiseSqrt().asDiagonal();
    part.selfadjointView<Eigen::Lower>().rankUpdate(root);
    mirror_lower(part);
  }
  return part;
}

}  // namespace detail

// Moves a nearly feasible matrix into the feasible set, which must not be empty.
inline void restore_feasibility(Matrix& matrix, double radius, double floor) {
  detail::project_about_identity(matrix, radius);
  if (detail::clears_floor(matrix, floor)) return;
  const double least = decompose(matrix).values[0];
  if (least >= floor) return;
  // Any multiple of I above the floor will do as the anchor; a far one moves the matrix least.
  constexpr double kFarEnough = 1e6;
  const double anchor =
      std::min(highest_floor(matrix.rows(), radius), kFarEnough * (1 + std::abs(floor)));
  const double mix = (floor - least) / (anchor - least);
  matrix *= 1 - mix;
  matrix.diagonal().array() += mix * anchor;
}

// Restarted accelerated ascent on the floor's multiplier Z, given which the answer is the l1
// projection of S + Z. A step is Z <- positive_part(Z + floor I - A), taken from a point `ahead` of
// Z (Nesterov). Needs floor <= highest_floor.
inline SolverReport nearest_covariance(MatrixIn sample, double radius, double floor, Matrix& answer,
                                       const SolverOptions& options = {},
                                       const Interrupt& interrupt = never_interrupt) {
  using namespace detail;
  const Index d = sample.rows();
  answer = sample;
  double threshold = project_about_identity(answer, radius);
  if (clears_floor(answer, floor)) return {true, 0, 0};
  if (floor >= highest_floor(d, radius)) {
    answer = floor * Matrix::Identity(d, d);
    return {true, 0, 0};
  }
  const double scale = std::max(answer.norm() / std::sqrt(static_cast<double>(d)), std::abs(floor));
  Matrix multiplier = Matrix::Zero(d, d);
  Matrix ahead = multiplier;
  Matrix next;
  double pace = 1;
  SolverReport report{false, 0, HUGE_VAL};
  while (!report.converged && report.iterations < options.max_iterations) {
    interrupt();
    next = ahead - answer;
    next.diagonal().array() += floor;
    next = positive_part(next);
    report.residual = (next - ahead).norm() / scale;
    report.converged = report.residual <= options.tolerance;
    ++report.iterations;
    const bool has_overshot = (next - ahead).cwiseProduct(next - multiplier).sum() < 0;
    const double before = has_overshot ? 1 : pace;
    pace = (1 + std::sqrt(1 + 4 * before * before)) / 2;
    ahead = next + (before - 1) / pace * (next - multiplier);
    multiplier.swap(next);
    answer = sample + ahead;
    threshold = project_about_identity(answer, radius, threshold);
  }
  restore_feasibility(answer, radius, floor);
  return report;
}

}  // namespace gaussadvice
