// A sparse precision matrix at a fraction of the graphical lasso's cost: regress each variable on a
// few earlier ones (Vecchia's factorisation), and average the result over several orderings.
#pragma once

#include <numeric>

#include "gaussadvice/base/definite.hpp"
#include "gaussadvice/random/generator.hpp"
#include "gaussadvice/solvers/face.hpp"

namespace gaussadvice {

// On the scale of correlations, no variance is taken to be smaller: collinear data stay definite.
inline constexpr double kLeastVariance = 1e-10;

struct RegressionRule {
  double evidence;  // How many rows the guide counts as, over the price of a regressor.
  double optimism;  // The degrees of freedom that choosing a regressor costs.
};

namespace detail {

// Forward selection among the variables before `target`, while each pays its risk-inflation price.
inline void choose_regressors(const Matrix& guide, Index target, double evidence, Matrix& basis,
                              std::vector<Index>& chosen) {
  chosen.clear();
  Eigen::Array<double, 1, Eigen::Dynamic> link = guide.row(target).head(target);
  Eigen::Array<double, 1, Eigen::Dynamic> room = guide.diagonal().head(target), gains;
  double residual = guide(target, target);
  for (Index k = 0; k < std::min(basis.rows(), target) && residual > kLeastVariance; ++k) {
    gains = link.square() / room.max(kLeastVariance);
    const double gain = gains.maxCoeff(), used = static_cast<double>(k + 1);
    const double price = 2 * std::log1p(static_cast<double>(target) / used) + 1;
    if (!(-(evidence - used) * std::log(std::max(1 - gain / residual, 1e-14)) > price)) break;
    const Index best = std::find(gains.begin(), gains.end(), gain) - gains.begin();
    if (room[best] < kLeastVariance) break;
    auto direction = basis.row(k).head(target);
    direction = guide.row(best).head(target);
    for (Index l = 0; l < k; ++l) direction -= basis(l, best) * basis.row(l).head(target);
    direction /= std::sqrt(room[best]);
    link -= link[best] / std::sqrt(room[best]) * direction.array();
    room -= direction.array().square();
    link[best] = 0;
    room[best] = 1;
    residual -= gain;
    chosen.push_back(best);
  }
}

}  // namespace detail

// Regressors are chosen on `guide` and fitted on `sample`, both correlation matrices. Returns the
// covariance. The orderings come from the data, so the columns' own order does not matter.
inline Matrix fit_regressions(const Matrix& sample, const Matrix& guide, double degrees,
                              const RegressionRule& rule) {
  constexpr int kOrderings = 4;
  constexpr double kMostRegressors = 24, kRowsPerRegressor = 3;
  const Index d = sample.rows();
  std::vector<Index> order(d), chosen;
  std::iota(order.begin(), order.end(), 0);
  const Vector centrality = sample.rowwise().squaredNorm();
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return centrality[a] > centrality[b]; });

  const auto most = static_cast<Index>(std::min(degrees / kRowsPerRegressor, kMostRegressors));
  Matrix precision = Matrix::Zero(d, d), basis(most, d), ordered;
  Face face(basis.rows());
  Vector slopes(basis.rows() + 1);
  for (int pass = 0; pass < kOrderings; ++pass) {
    if (pass % 2) std::reverse(order.begin(), order.end());
    if (pass == 2) {
      Generator fixed({});
      for (Index i = 1; i < d; ++i) std::swap(order[i], order[fixed.below(i + 1)]);
    }
    ordered = guide(order, order);
    for (Index position = 0; position < d; ++position) {
      detail::choose_regressors(ordered, position, rule.evidence, basis, chosen);
      const Index target = order[position], size = static_cast<Index>(chosen.size());
      face.clear();
      for (Index k = 0; k < size; ++k) {
        chosen[k] = order[chosen[k]];
        face.add(sample, chosen[k], kLeastVariance);
        slopes[k] = sample(target, chosen[k]);
      }
      face.solve_lower(slopes.head(size));
      const double k = static_cast<double>(size);
      // The residual's bias, and the error that the fitted slopes add on new rows.
      const double variance = std::max(1 - slopes.head(size).squaredNorm(), kLeastVariance) *
                              degrees / (degrees - rule.optimism * k) *
                              (1 + k / std::max(degrees - 1 - k, 1.0));
      face.solve_upper(slopes.head(size));
      slopes[size] = -1;
      chosen.push_back(target);
      for (Index a = 0; a <= size; ++a) {
        const double weight = slopes[a] / (variance * kOrderings);
        for (Index b = 0; b <= size; ++b) precision(chosen[a], chosen[b]) += weight * slopes[b];
      }
    }
  }
  precision.diagonal() *= 1 + 1e-13;
  Cholesky cholesky(d);
  if (!cholesky.factor(precision)) return Matrix::Identity(d, d);
  return inverse_of(cholesky);
}

}  // namespace gaussadvice
