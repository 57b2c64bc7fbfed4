// A mean that is wrong in few original coordinates, under correlated noise. Whitening would smear
// such an error over every coordinate, so the fit is made before whitening.
#pragma once

#include "gaussadvice/fits/mean_fit.hpp"
#include "gaussadvice/solvers/face.hpp"

namespace gaussadvice {

// No guarantee depends on these.
namespace sparse_tuning {
inline constexpr double kLowestPenalty = 0.8;  // Of the largest score that noise alone would give.
inline constexpr double kSettled = 0.003;      // A step below this part of the penalty is the last.
inline constexpr Index kStepsPerCoordinate = 30;
inline constexpr double kMisfitScore =
    2.5;  // What is left counts as error from so many deviations.
}  // namespace sparse_tuning

namespace detail {

// Descends on x' G x / 2 - b' x + penalty |x|_1, where `gradient` is G x - b. Each step moves the
// coordinate that would move most, so the result does not depend on the order of the columns.
inline void descend_greedily(MatrixIn gram, double penalty, VectorOut x, Vector& gradient) {
  using namespace sparse_tuning;
  Vector target(x.size()), distance(x.size());
  for (Index step = 0; step < kStepsPerCoordinate * x.size(); ++step) {
    target = x - gradient;
    target -= target.cwiseMax(-penalty).cwiseMin(penalty);
    distance = (target - x).cwiseAbs();
    const double furthest = distance.maxCoeff();
    if (!(furthest > kSettled * penalty)) return;
    const Index j = std::find(distance.begin(), distance.end(), furthest) - distance.begin();
    gradient += (target[j] - x[j]) * gram.row(j).transpose();
    x[j] = target[j];
  }
}

// The lasso at the lowest penalty, by way of higher ones. False if it stops being sparse.
inline bool propose_coordinates(MatrixIn gram, VectorIn linear, VectorOut estimate) {
  const double universal = std::sqrt(2 * std::log(static_cast<double>(linear.size())));
  const double lowest = sparse_tuning::kLowestPenalty * universal;
  Vector gradient = -linear;
  estimate.setZero();
  for (double penalty = linear.lpNorm<Eigen::Infinity>(); penalty > lowest;) {
    penalty = std::max(penalty / 2, lowest);
    descend_greedily(gram, penalty, estimate, gradient);
    if (2 * (estimate.array() != 0).count() > linear.size()) return false;
  }
  return true;
}

}  // namespace detail

// For x ~ N(theta, G^-1), with G of unit diagonal. The lasso proposes coordinates, least squares
// refits them, and those that do not pay for themselves are dropped. The evidence is comparable
// with that of `shrink` on the whitened x; it is -infinity if no sparse fit exists.
inline Shrinkage fit_sparse(MatrixIn gram, VectorIn x, VectorOut estimate) {
  const Shrinkage none{0, -HUGE_VAL};
  const double size = static_cast<double>(x.size());
  const Vector linear = gram * x;
  if (!detail::propose_coordinates(gram, linear, estimate)) return none;
  Face face((estimate.array() != 0).count());
  for (Index j = 0; j < x.size(); ++j)
    if (estimate[j] != 0) face.add(gram, j, 0);

  Vector fitted;
  double price = 0;  // The squared coefficient at which a coordinate is as likely wrong as right.
  while (true) {
    if (face.size() == 0) return none;
    fitted.resize(face.size());
    for (Index k = 0; k < face.size(); ++k) fitted[k] = linear[face.member(k)];
    face.solve_lower(fitted);
    face.solve_upper(fitted);
    const double members = static_cast<double>(face.size());
    price = 2 * std::log(size / members) + std::log1p(fitted.squaredNorm() / members) + 1;
    const Index before = face.size();
    for (Index k = before - 1; k >= 0; --k)
      if (square(fitted[k]) < price) face.remove(k);
    if (face.size() == before) break;
  }
  estimate.setZero();
  for (Index k = 0; k < face.size(); ++k) estimate[face.member(k)] = fitted[k];

  const double kept = static_cast<double>(face.size());
  const Vector residual = x - estimate;
  const double energy = residual.dot(gram * residual);
  const double excess = energy - (size - kept);
  const double missed = excess > sparse_tuning::kMisfitScore * std::sqrt(2 * size) ? excess : 0;
  const auto squares = fitted.array().square();
  const double false_alarms = (squares / (1 + ((squares - price) / 2).exp())).sum();
  // As for a mixture's slab, its weight and its variance are two parameters.
  const double evidence = -(energy + kept * (price + 2)) / 2 - 2 * kParameterPrice;
  return {kept + false_alarms + missed, evidence, kept, kept};
}

// `fit_mean` for z = W x, where single coordinates may be those of z or of x. Row j of `axes` is
// W's column j, of unit length; `gram` is axes * axes', and `duals` the inverse of axes'.
inline MeanFit fit_correlated_mean(VectorIn z, const Directions& directions, MatrixIn axes,
                                   MatrixIn duals, MatrixIn gram, VectorOut estimate) {
  return fit_mean(z, directions, estimate, [&](VectorIn rest, VectorOut out) {
    Vector sparse(rest.size());
    const Shrinkage original = fit_sparse(gram, duals * rest, sparse);
    const Shrinkage whitened = shrink(rest, out);
    if (!(original.evidence > whitened.evidence)) return whitened;
    out.noalias() = axes.transpose() * sparse;
    return original;
  });
}

}  // namespace gaussadvice
