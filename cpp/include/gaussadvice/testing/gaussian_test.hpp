// The likelihood-ratio statistic L of m rows against a candidate Gaussian: its null law, and the
// bound on total variation that it gives. docs/guarantees.md has the proof.
#pragma once

#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/testing/renyi_bound.hpp"

namespace gaussadvice {

// L = 2 m KL(empirical || N(0, I)) = tr W - m log det(W / m) - m d + m |z|^2, from the mean z (d)
// and the scatter W (d by d) of m = `count` whitened rows. It is infinite if W is singular.
inline double likelihood_ratio(double count, VectorIn mean, MatrixIn scatter) {
  Cholesky cholesky(mean.size());
  if (!cholesky.factor(scatter / count)) return std::numeric_limits<double>::infinity();
  double divergence = mean.squaredNorm();
  for (Index i = 0; i < mean.size(); ++i) {  // Every term is nonnegative, so nothing cancels.
    const auto row = cholesky.upper().matrix().row(i).eval();
    const double off_diagonal = row.tail(mean.size() - i - 1).squaredNorm();
    const double on_diagonal = square(row[i]) - 1 - 2 * std::log(row[i]);
    divergence += off_diagonal + on_diagonal;
  }
  return count * divergence;
}

// log M(t) = log E exp(-t L) when the candidate is the truth, for m > d and t > (d - m) / (2 m):
//   t m d (1 + log(2 / m)) - d m (1/2 + t) log(1 + 2t) + log(Gamma_d(b + t m) / Gamma_d(b)),
// with b = (m - 1) / 2. Stirling's series takes out the large terms, which would cancel.
inline double null_log_transform(Index dimension, double count, double t) {
  const double d = static_cast<double>(dimension);
  const double before = count / 2;
  const double after = before * (1 + 2 * t);
  double sum = -d * (d + 3) / 4 * std::log1p(2 * t);
  for (double half = 0.5; half <= d / 2; half += 0.5)
    sum += log_rising_excess(after, -half) - log_rising_excess(before, -half) +
           stirling_error(after) - stirling_error(before);
  return sum;
}

// Total variation is at most this with probability 1 - share, given L = `statistic` from m =
// `count` rows. The factor in the tail bound is K(t) = M(t) min(1, peak (1 + 2t) / t).
inline double gaussian_tv_bound(double statistic, Index dimension, double count, double share) {
  const double d = static_cast<double>(dimension);
  if (count <= d) return 1;
  // L has a chi-square summand with d (d + 1) / 2 degrees, so no density above that one's peak.
  const double shape = d * (d + 1) / 4 - 1;
  const double peak = shape > 0 ? 1 / std::sqrt(8 * kPi * shape) : HUGE_VAL;
  const auto log_factor = [&](double t) {
    return null_log_transform(dimension, count, t) + std::min(0.0, std::log(peak * (2 + 1 / t)));
  };
  return gaussian_tv_from_renyi(renyi_bound(statistic, count, share, log_factor));
}

// P(L >= statistic) when the candidate is the truth, by Barndorff-Nielsen's saddlepoint formula
//   1 - Phi(w + log(u / w) / w),   w = -sign(t) sqrt(-2 (log M(t) + t L)),   u = -t sqrt(log
//   M''(t)),
// at the t that minimises log M(t) + t L.
inline double gaussian_pvalue(double statistic, Index dimension, double count) {
  constexpr double kLogGapReach = 25;  // The search is over the log of t's distance from M's pole.
  constexpr int kSearchSteps = 70;
  constexpr double kSlopeStep = 1e-5, kCurvatureStep = 1e-3;  // As parts of that distance.
  constexpr double kNearMean = 0.1, kUnderflow = 37;          // In standard deviations.
  if (!std::isfinite(statistic)) return 0;

  const double pole = (static_cast<double>(dimension) - count) / (2 * count);
  const auto transform = [&](double t) { return null_log_transform(dimension, count, t); };
  const auto slope = [&](double t) {
    const double h = kSlopeStep * (t - pole);
    return (transform(t + h) - transform(t - h)) / (2 * h);
  };
  const auto curvature = [&](double t) {
    const double h = kCurvatureStep * (t - pole);
    return (transform(t + h) - 2 * transform(t) + transform(t - h)) / (h * h);
  };
  const auto signed_root = [](double t, double depth) {
    return std::copysign(std::sqrt(std::max(-2 * depth, 0.0)), -t);
  };
  const auto exponent = [&](double log_gap) {
    const double t = pole + std::exp(log_gap);
    return transform(t) + t * statistic;
  };

  const auto [log_gap, least] = minimise(exponent, -kLogGapReach, kLogGapReach, kSearchSteps);
  double t = pole + std::exp(log_gap);
  const double root = signed_root(t, least);
  if (std::abs(root) > kUnderflow) return root < 0 ? 1 : 0;
  double w = root;
  if (std::abs(root) <= kNearMean) {
    // The correction is 0 / 0 at the mean, and smooth: take it from a little way off.
    t = kNearMean / std::sqrt(curvature(0));
    w = signed_root(t, transform(t) - t * slope(t));
  }
  const double u = -t * std::sqrt(curvature(t));
  const double corrected = root + std::log(u / w) / w;
  return std::erfc(corrected / std::sqrt(2.0)) / 2;
}

}  // namespace gaussadvice
