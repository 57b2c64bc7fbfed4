// A covariance near the identity, fitted as sparse changes plus a few changed directions.
#pragma once

#include <vector>

#include "gaussadvice/base/definite.hpp"
#include "gaussadvice/base/spectrum.hpp"
#include "gaussadvice/fits/shrinkage.hpp"

namespace gaussadvice {

// No guarantee depends on these.
namespace covariance_tuning {
inline constexpr double kStrongPart = 3;    // A strong entry is at least the largest over this.
inline constexpr double kEdgeMargin = 1.5;  // Three Tracy-Widom units beyond the bulk's edges.
inline constexpr int kBackfits = 4;
inline constexpr double kLeastBackfitGain = 5;
// A change in more directions than both of these is not of low rank, and backfitting is no help.
inline constexpr double kManySpikes = 64, kManySpikesPart = 0.1;
}  // namespace covariance_tuning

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
  constexpr double kLeastVariance = 1e-100, kMostCorrelation = 1 - 1e-12;
  const Index d = sample.rows();
  const auto row_of = [](Vector& triangle, Index i) {
    return triangle.segment(i * (i - 1) / 2, i);
  };
  const Vector variances = sample.diagonal().cwiseMax(kLeastVariance);
  const Vector scale = variances.cwiseSqrt().cwiseInverse();
  const double correlation_noise = 1 / std::sqrt(std::max(degrees - 1, 0.5));
  Vector logs = variance_scores(variances, degrees);
  Vector pairs(d * (d - 1) / 2);
  for (Index i = 1; i < d; ++i)
    row_of(pairs, i) = scale[i] * sample.row(i).head(i).transpose().cwiseProduct(scale.head(i));
  pairs = pairs.cwiseMin(kMostCorrelation).cwiseMax(-kMostCorrelation);
  pairs = ((1 + pairs.array()) / (1 - pairs.array())).log() / (2 * correlation_noise);

  CovarianceFit fit{Matrix(d, d)};
  const double largest =
      std::max(logs.lpNorm<Eigen::Infinity>(), d > 1 ? pairs.lpNorm<Eigen::Infinity>() : 0);
  const double largest_by_chance = 2 * std::sqrt(std::log(static_cast<double>(d) + 1));
  const double cut = std::max(largest_by_chance, largest / covariance_tuning::kStrongPart);
  for (Vector* z : {&logs, &pairs}) {
    if (strong_only) *z = (z->array().abs() > cut).select(*z, 0);
    const Shrinkage shrunk = shrink(*z, *z);
    fit.risk += shrunk.risk;
    fit.changed += shrunk.changed;
  }
  const Vector deviations = deviations_from(logs, degrees);
  pairs = (pairs.array() * 2 * correlation_noise).exp();
  pairs = (pairs.array() - 1) / (pairs.array() + 1);
  for (Index i = 0; i < d; ++i) {
    fit.covariance.row(i).head(i) =
        deviations[i] * row_of(pairs, i).cwiseProduct(deviations.head(i));
    fit.covariance(i, i) = square(deviations[i]);
  }
  mirror_lower(fit.covariance);
  return fit;
}

namespace detail {

// Where noise alone puts the eigenvalues of a sample covariance (Marchenko and Pastur).
struct Bulk {
  double ratio;  // The dimension over the degrees of freedom.
  double low, high;

  Bulk(Index dimension, double degrees) : ratio(static_cast<double>(dimension) / degrees) {
    const double tracy_widom = 1 / std::cbrt(square(static_cast<double>(dimension)));
    const double reach = std::sqrt(ratio) * (1 + covariance_tuning::kEdgeMargin * tracy_widom);
    low = reach < 1 ? square(1 - reach) : 0;
    high = square(1 + reach);
  }

  bool excludes(double value) const {
    constexpr double kSingular = 1e-12;
    return value > high || (kSingular < value && value < low);
  }

  // Two Cholesky factors cost a fifth of an eigendecomposition.
  bool holds_spectrum_of(const Matrix& matrix) const {
    const Index d = matrix.rows();
    return is_definite(-matrix, Vector::Constant(d, high)) &&
           (low == 0 || is_definite(matrix, Vector::Constant(d, -low)));
  }

  // The true eigenvalue that shows as `value` (Baik, Ben Arous and Peche).
  double truth_behind(double value) const {
    const double half = (value + 1 - ratio) / 2;
    const double larger_root = half + std::sqrt(half * half - value);
    return value < low ? value / larger_root : larger_root;
  }

  // The squared cosine between the sample's eigenvector and the true one (Paul).
  double overlap(double truth) const {
    return (1 - ratio / square(truth - 1)) / (1 + ratio / (truth - 1));
  }
};

}  // namespace detail

// Adds to `base` the directions whose sample variance, relative to it, lies outside the bulk. Each
// gets the true variance along the sample's eigenvector.
inline CovarianceFit add_spikes(MatrixIn sample, double degrees, CovarianceFit base) {
  const Index d = sample.rows();
  Cholesky cholesky(d);
  if (!cholesky.factor(base.covariance)) return base;
  const Matrix relative =
      base.covariance.isIdentity(0) ? Matrix(sample) : relative_to(cholesky, sample);
  base.deviance = degrees * (relative.trace() + cholesky.log_determinant());
  const detail::Bulk bulk(d, degrees);
  if (bulk.holds_spectrum_of(relative)) return base;

  const Spectrum spectrum = decompose(relative);
  std::vector<Index> spikes;
  Vector changes(d);
  for (Index k = 0; k < d; ++k) {
    const double value = spectrum.values[k];
    if (!bulk.excludes(value)) continue;
    const double truth = bulk.truth_behind(value);
    const double change = bulk.overlap(truth) * (truth - 1);
    const double missed = truth - 1 - change;
    changes[static_cast<Index>(spikes.size())] = change;
    spikes.push_back(k);
    base.risk += degrees * (std::log1p(change) - std::log(truth) + missed) + 1;
    base.deviance += degrees * (std::log1p(change) - value * change / (1 + change));
    base.changed += 1;
  }
  if (spikes.empty()) return base;
  // One direction to a row, back in the sample's own coordinates.
  const Padded directions =
      transposed_product(padded(spectrum.vectors(Eigen::all, spikes)), cholesky.upper());
  const Padded scaled = padded(changes.head(directions.rows()).asDiagonal() * directions.matrix());
  base.covariance += transposed_product(scaled, directions, true).matrix();
  return base;
}

// Sparse and low-rank changes each pass for the other when fitted first, so several orders are
// tried and the best score wins. The result is positive definite.
inline CovarianceFit fit_covariance(MatrixIn sample, double degrees) {
  using namespace covariance_tuning;
  const Index d = sample.rows();
  CovarianceFit best = add_spikes(sample, degrees, shrink_entries(sample, degrees));
  if (best.risk == 0 && std::isfinite(best.deviance)) return best;
  const auto offer = [&](const CovarianceFit& fit) {
    if (fit.score() < best.score()) best = fit;
  };
  // Refits the entries on what the spikes leave, for as long as that lowers the score. Returns
  // whether there were any spikes.
  const auto backfit = [&](CovarianceFit sparse) {
    CovarianceFit spiked = add_spikes(sample, degrees, sparse);
    const double spikes = spiked.changed - sparse.changed;
    if (spikes == 0) return false;
    if (spikes > std::max(kManySpikes, kManySpikesPart * static_cast<double>(d))) {
      offer(spiked);
      return true;
    }
    double previous = HUGE_VAL;
    for (int pass = 0; pass < kBackfits; ++pass) {
      sparse = shrink_entries(sample - (spiked.covariance - sparse.covariance), degrees);
      spiked = add_spikes(sample, degrees, sparse);
      offer(spiked);
      if (sparse.changed == 0 || !(spiked.score() + kLeastBackfitGain < previous)) break;
      previous = spiked.score();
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
