// A covariance near the identity, fitted as sparse changes plus a few changed directions.
#pragma once

#include <Eigen/Cholesky>
#include <vector>

#include "gaussadvice/base/spectrum.hpp"
#include "gaussadvice/fits/shrinkage.hpp"

namespace gaussadvice {

struct CovarianceFit {
  Matrix covariance;
  double risk = 0;     // The predicted 2 n KL(truth || fit); 0 when the fit is the identity.
  double changed = 0;  // Entries and directions that the fit moved.
  double deviance = HUGE_VAL;  // Set by add_spikes; it stays infinite for an indefinite fit.

  // Stein's estimate of the actual loss, up to a constant: the risk counts degrees of freedom too.
  double score() const { return deviance + 2 * risk; }
};

inline double log_variance_noise(double degrees) {
  return std::sqrt(2 / std::max(degrees - 1, 0.5));
}

// Sample variances as z-scores about 1, and the way back to standard deviations.
inline Vector variance_scores(VectorIn variances, double degrees) {
  return (variances.array().log() + 1 / degrees) / log_variance_noise(degrees);
}
inline Vector deviations_from(VectorIn scores, double degrees) {
  return (scores.array() * log_variance_noise(degrees) / 2).exp();
}

// Shrinks the log variances and Fisher's transform of the correlations of a sample covariance with
// `degrees` degrees of freedom. With `strong_only`, only entries that stand out from both the noise
// and the rest may move. The result can be indefinite.
inline CovarianceFit shrink_entries(MatrixIn sample, double degrees, bool strong_only = false) {
  const Index d = sample.rows();
  const Vector variances = sample.diagonal().cwiseMax(1e-100);
  const Vector scale = variances.cwiseSqrt().cwiseInverse();
  const double correlation_noise = 1 / std::sqrt(std::max(degrees - 1, 0.5));
  Vector logs = variance_scores(variances, degrees), pairs(d * (d - 1) / 2);
  for (Index i = 1, at = 0; i < d; at += i++)
    pairs.segment(at, i) = scale[i] * sample.row(i).head(i).transpose().cwiseProduct(scale.head(i));
  pairs = pairs.cwiseMin(1 - 1e-12).cwiseMax(1e-12 - 1);
  pairs = ((1 + pairs.array()) / (1 - pairs.array())).log() / (2 * correlation_noise);

  CovarianceFit fit{Matrix(d, d)};
  const double largest =
      std::max(logs.lpNorm<Eigen::Infinity>(), d > 1 ? pairs.lpNorm<Eigen::Infinity>() : 0);
  const double cut = std::max(2 * std::sqrt(std::log(static_cast<double>(d) + 1)), largest / 3);
  for (Vector* z : {&logs, &pairs}) {
    if (strong_only) *z = (z->array().abs() > cut).select(*z, 0);
    const Shrinkage shrunk = shrink(*z, *z);
    fit.risk += shrunk.risk, fit.changed += shrunk.changed;
  }
  const Vector deviations = deviations_from(logs, degrees);
  pairs = (pairs.array() * 2 * correlation_noise).exp();
  pairs = (pairs.array() - 1) / (pairs.array() + 1);
  for (Index i = 0, at = 0; i < d; at += i++) {
    fit.covariance.row(i).head(i) =
        deviations[i] * pairs.segment(at, i).cwiseProduct(deviations.head(i));
    fit.covariance(i, i) = square(deviations[i]);
  }
  mirror_lower(fit.covariance);
  return fit;
}

// Adds to `base` the directions whose sample variance, relative to it, lies outside the
// Marchenko-Pastur bulk. Each gets the true variance along the sample's eigenvector (Baik, Ben
// Arous and Peche; Paul).
inline CovarianceFit add_spikes(MatrixIn sample, double degrees, CovarianceFit base) {
  const Eigen::LLT<Matrix> cholesky(base.covariance);
  if (cholesky.info() != Eigen::Success) return base;
  Matrix relative = cholesky.matrixL().solve(sample).transpose();
  cholesky.matrixL().solveInPlace(relative);
  const Spectrum spectrum = decompose(relative);
  const double d = static_cast<double>(sample.rows()), ratio = d / degrees;
  // Three Tracy-Widom units beyond the edges.
  const double reach = std::sqrt(ratio) * (1 + 1.5 / std::cbrt(d * d));
  base.deviance =
      degrees * (relative.trace() + 2 * cholesky.matrixLLT().diagonal().array().log().sum());
  std::vector<Index> spikes;
  std::vector<double> changes;
  for (Index k = 0; k < sample.rows(); ++k) {
    const double value = spectrum.values[k];
    const bool low = reach < 1 && value < square(1 - reach) && value > 1e-12;
    if (!low && value <= square(1 + reach)) continue;
    const double half = (value + 1 - ratio) / 2, gap = std::sqrt(half * half - value);
    const double truth = low ? value / (half + gap) : half + gap, change = truth - 1;
    const double overlap = (1 - ratio / square(change)) / (1 + ratio / change);
    spikes.push_back(k), changes.push_back(overlap * change);
    base.risk +=
        degrees * (std::log1p(overlap * change) - std::log(truth) + (1 - overlap) * change) + 1;
    base.deviance +=
        degrees * (std::log1p(changes.back()) - value * changes.back() / (1 + changes.back()));
    base.changed += 1;
  }
  if (spikes.empty()) return base;
  const Matrix directions = cholesky.matrixL() * spectrum.vectors(Eigen::all, spikes);
  const Eigen::Map<const Vector> sizes(changes.data(), directions.cols());
  base.covariance += directions * sizes.asDiagonal() * directions.transpose();
  mirror_lower(base.covariance);
  return base;
}

// Sparse and low-rank changes each pass for the other when fitted first, so several orders are
// tried and the best score wins. The result is positive definite.
inline CovarianceFit fit_covariance(MatrixIn sample, double degrees) {
  const Index d = sample.rows();
  CovarianceFit best = add_spikes(sample, degrees, shrink_entries(sample, degrees));
  if (best.risk == 0 && std::isfinite(best.deviance)) return best;
  // Refits the entries on what the spikes leave, for as long as that lowers the score.
  const auto backfit = [&](CovarianceFit sparse) {
    CovarianceFit spiked = add_spikes(sample, degrees, sparse);
    if (spiked.changed == sparse.changed) return false;
    double previous = HUGE_VAL;
    for (int pass = 0; pass < 4; ++pass) {
      sparse = shrink_entries(sample - (spiked.covariance - sparse.covariance), degrees);
      spiked = add_spikes(sample, degrees, sparse);
      if (spiked.score() < best.score()) best = spiked;
      if (sparse.changed == 0 || !(spiked.score() + 5 < std::exchange(previous, spiked.score())))
        break;
    }
    return true;
  };
  if (backfit({Matrix::Identity(d, d)})) {
    const CovarianceFit strong = shrink_entries(sample, degrees, /*strong_only=*/true);
    if (strong.changed > 0) backfit(strong);
  }
  if (std::isfinite(best.score())) return best;
  return {Matrix::Identity(d, d), square(static_cast<double>(d)) / 2};
}

}  // namespace gaussadvice
