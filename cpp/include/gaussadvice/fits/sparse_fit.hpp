// A mean that is wrong in few original coordinates, under correlated noise. Whitening would smear
// such an error over every coordinate, so the fit is made before whitening.
#pragma once

#include "gaussadvice/fits/mean_fit.hpp"
#include "gaussadvice/solvers/lasso.hpp"

namespace gaussadvice {

// For x ~ N(theta, G^-1), with G of unit diagonal. Coordinate descent on the lasso proposes
// coordinates, least squares refits them, and those that do not pay for themselves are dropped.
// The evidence is comparable with that of `shrink` on the whitened x; it is -infinity if no sparse
// fit exists.
inline Shrinkage fit_sparse(MatrixIn gram, VectorIn x, VectorOut estimate) {
  const Index d = x.size();
  const double size = static_cast<double>(d), universal = std::sqrt(2 * std::log(size));
  const Vector linear = gram * x;
  Vector gradient = -linear;
  estimate.setZero();
  const Shrinkage none{0, -HUGE_VAL};
  const double lowest = 0.8 * universal;
  for (double penalty = linear.lpNorm<Eigen::Infinity>(); penalty > lowest;) {
    penalty = std::max(penalty / 2, lowest);
    for (int sweep = 0, calm = 0; sweep < 30 && calm < 2; ++sweep)
      calm = coordinate_sweep(gram, penalty, 0, 0, estimate, gradient) ? 0 : calm + 1;
    if (2 * (estimate.array() != 0).count() > d) return none;
  }
  Face face((estimate.array() != 0).count());
  for (Index j = 0; j < d; ++j)
    if (estimate[j] != 0) face.add(gram, j, 0);

  Vector fitted;
  double price = 0;  // The squared coefficient at which a coordinate is as likely wrong as right.
  while (true) {
    if (face.size() == 0) return none;
    fitted.resize(face.size());
    for (Index k = 0; k < face.size(); ++k) fitted[k] = linear[face.member(k)];
    face.solve_lower(fitted), face.solve_upper(fitted);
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
  const double energy = residual.dot(gram * residual), excess = energy - (size - kept);
  const auto squares = fitted.array().square();
  const double false_alarms = (squares / (1 + ((squares - price) / 2).exp())).sum();
  return {kept + false_alarms + (excess > 2.5 * std::sqrt(2 * size) ? excess : 0),
          -(energy + kept * (price + 2)) / 2 - 2.6, kept, kept};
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
