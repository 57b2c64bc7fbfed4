// minimise x'Gx / 2 - linear'x subject to |x|_1 <= radius, for positive semidefinite G.
// G is `gram` (d by d), and every vector has length d.
//
// One coordinate at a time stalls on the ball's surface, so descent runs on the penalised form and
// moves the multiplier after each sweep. It finds the signs quickly but crawls when G is badly
// conditioned; once the signs settle, Newton steps on their face of the ball finish the job.
#pragma once

#include "gaussadvice/solvers/face.hpp"
#include "gaussadvice/solvers/l1_projection.hpp"
#include "gaussadvice/solvers/solution.hpp"

namespace gaussadvice {

inline double sign_of(double x) { return (x > 0) - (x < 0); }

// One sweep of coordinate descent on
//   x'Gx / 2 - linear'x + max(penalty + stiffness (|x|_1 - radius), 0)^2 / (2 stiffness),
// whose last term is the plain l1 penalty at zero stiffness. Keeps gradient = Gx - linear, and
// returns the number of signs that changed.
inline Index coordinate_sweep(MatrixIn gram, double penalty, double stiffness, double radius,
                              VectorOut x, VectorOut gradient) {
  double norm = x.lpNorm<1>();
  Index flips = 0;
  for (Index j = 0; j < x.size(); ++j) {
    const double old = x[j];
    const double curvature = gram(j, j);
    const double pull = curvature * old - gradient[j];
    const double price = penalty + stiffness * (norm - std::abs(old) - radius);
    if (old == 0 && std::abs(pull) <= std::max(price, 0.0)) continue;
    double size = std::max(std::abs(pull) - price, 0.0) / (curvature + stiffness);
    if (size * curvature > std::abs(pull)) size = std::abs(pull) / curvature;
    x[j] = sign_of(pull) * size;
    gradient += (x[j] - old) * gram.row(j).transpose();
    norm += std::abs(x[j]) - std::abs(old);
    if (sign_of(old) != sign_of(x[j])) ++flips;
  }
  return flips;
}

// The duality gap at a feasible x, over its value at x = 0 or the rounding error of the gradient.
inline double lasso_residual(MatrixIn gram, VectorIn linear, double radius, VectorIn x,
                             VectorIn gradient) {
  constexpr double kRoundingAllowance = 1e-5;
  const double gap = gradient.dot(x) + radius * gradient.lpNorm<Eigen::Infinity>();
  const double rounding = kRoundingAllowance * gram.diagonal().maxCoeff() * x.lpNorm<1>();
  return gap > 0 ? gap / (radius * (linear.lpNorm<Eigen::Infinity>() + rounding)) : 0;
}

// A workspace for problems of one size. Only the constructor allocates.
class LassoSolver {
 public:
  explicit LassoSolver(Index dimension)
      : face_(dimension),
        gradient_(dimension),
        signs_(dimension),
        step_(dimension),
        normal_(dimension) {}

  // x holds the starting point, which need not be feasible, and receives the answer.
  SolverReport solve(MatrixIn gram, VectorIn linear, double radius, VectorOut x,
                     const SolverOptions& options = {},
                     const Interrupt& interrupt = never_interrupt) {
    SolverReport report;
    const auto finished = [&] {
      interrupt();
      project_l1(x, radius, x);
      gradient_ = -linear;
      for (Index j = 0; j < x.size(); ++j)
        if (x[j] != 0) gradient_ += x[j] * gram.row(j).transpose();
      report.residual = lasso_residual(gram, linear, radius, x, gradient_);
      report.converged = report.residual <= options.tolerance;
      return report.converged || report.iterations >= options.max_iterations;
    };
    if (finished()) return report;

    const double curvature = std::max(gram.diagonal().mean(),
                                      kLeastCurvature * linear.lpNorm<Eigen::Infinity>() / radius);
    step_ = curvature * x - gradient_;
    double multiplier = l1_threshold(step_, curvature * radius);
    const Index most_sweeps = std::min(options.max_iterations, kMostSweeps);
    Index calm_sweeps = 0;
    while (calm_sweeps < kCalmSweeps && report.iterations < most_sweeps) {
      const double stiffness = 2 * curvature / static_cast<double>((x.array() != 0).count() + 1);
      const Index flips = coordinate_sweep(gram, multiplier, stiffness, radius, x, gradient_);
      calm_sweeps = flips > 0 ? 0 : calm_sweeps + 1;
      multiplier = std::max(multiplier + stiffness * (x.lpNorm<1>() - radius), 0.0);
      ++report.iterations;
      interrupt();
    }
    if (finished()) return report;

    const double least_pivot = kLeastPivot * curvature;
    face_.clear();
    for (Index j = 0; j < x.size(); ++j) {
      signs_[j] = sign_of(x[j]);
      if (signs_[j] != 0) face_.add(gram, j, least_pivot);
      if (j % kAdditionsBetweenInterrupts == 0) interrupt();
    }
    while (true) {
      multiplier = descend_on_face(gram, radius, multiplier, x, interrupt);
      ++report.iterations;
      if (finished()) return report;
      widen_face(gram, multiplier, least_pivot);
    }
  }

 private:
  // Tuning. The signs have settled after so many sweeps with no change, or so many in all.
  static constexpr Index kCalmSweeps = 2, kMostSweeps = 200;
  // These keep a zero or singular G solvable. Each is relative to the problem's own scale.
  static constexpr double kLeastCurvature = 1e-6, kLeastPivot = 1e-18;
  static constexpr Index kAdditionsBetweenInterrupts = 64;

  // Admits the zero coordinates whose slopes pass the multiplier by over half as much as the worst.
  void widen_face(MatrixIn gram, double multiplier, double least_pivot) {
    const double steepest = (signs_.array() == 0).select(gradient_.array().abs(), 0).maxCoeff();
    if (steepest <= multiplier) return;
    for (Index j = 0; j < signs_.size(); ++j) {
      if (signs_[j] != 0 || std::abs(gradient_[j]) <= (multiplier + steepest) / 2) continue;
      signs_[j] = -sign_of(gradient_[j]);
      face_.add(gram, j, least_pivot);
    }
  }

  // Moves to the best point with the current signs, dropping each coordinate that reaches zero on
  // the way. Returns the constraint's multiplier there. It solves for the multiplier's change, as
  // on a singular face the whole of it would swamp the step in rounding error.
  double descend_on_face(MatrixIn gram, double radius, double multiplier, VectorOut x,
                         const Interrupt& interrupt) {
    while (face_.size() > 0) {
      interrupt();
      auto step = step_.head(face_.size());
      auto normal = normal_.head(face_.size());
      for (Index k = 0; k < step.size(); ++k) {
        normal[k] = signs_[face_.member(k)];
        step[k] = -gradient_[face_.member(k)] - multiplier * normal[k];
      }
      face_.solve_lower(step);
      face_.solve_lower(normal);
      const double overshoot = x.lpNorm<1>() + normal.dot(step) - radius;
      const double change = std::max(overshoot / normal.squaredNorm(), -multiplier);
      step -= change * normal;
      multiplier += change;
      face_.solve_upper(step);

      double length = 1;
      Index blocker = -1;
      for (Index k = 0; k < step.size(); ++k) {
        const Index j = face_.member(k);
        if (signs_[j] * (x[j] + length * step[k]) < 0) {
          length = std::max(-x[j] / step[k], 0.0);
          blocker = k;
        }
      }
      for (Index k = 0; k < step.size() && length > 0; ++k) {
        x[face_.member(k)] += length * step[k];
        gradient_ += length * step[k] * gram.row(face_.member(k)).transpose();
      }
      if (blocker < 0) return multiplier;
      x[face_.member(blocker)] = 0;
      signs_[face_.member(blocker)] = 0;
      face_.remove(blocker);
    }
    return 0;
  }

  Face face_;
  Vector gradient_, signs_, step_, normal_;
};

}  // namespace gaussadvice
