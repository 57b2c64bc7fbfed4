// The likelihood-ratio statistic L of m rows against a candidate Gaussian: its null law, and the
// bound on total variation that it gives. docs/guarantees.md has the proof.
#pragma once

#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/testing/renyi_bound.hpp"

namespace gaussadvice {

// L = 2 m KL(empirical || N(0, I)) from a whitened mean and scatter; infinite if that is singular.
inline double likelihood_ratio(double count, VectorIn mean, MatrixIn scatter) {
  Cholesky cholesky(mean.size());
  if (!cholesky.factor(scatter / count)) return std::numeric_limits<double>::infinity();
  double divergence = mean.squaredNorm();
  for (Index i = 0; i < mean.size(); ++i) {  // Every term is nonnegative, so nothing cancels.
    const auto row = cholesky.upper().matrix().row(i).eval();
    divergence +=
        row.tail(mean.size() - i - 1).squaredNorm() + (square(row[i]) - 1 - 2 * std::log(row[i]));
  }
  return count * divergence;
}

// log E exp(-t L) when the candidate is the truth, for m > d and t > (d - m) / (2 m).
inline double null_log_transform(Index dimension, double count, double t) {
  const double d = static_cast<double>(dimension), before = count / 2, after = before * (1 + 2 * t);
  double sum = -d * (d + 3) / 4 * std::log1p(2 * t);
  for (double half = 0.5; half <= d / 2; half += 0.5)
    sum += log_rising_excess(after, -half) - log_rising_excess(before, -half) +
           stirling_error(after) - stirling_error(before);
  return sum;
}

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

// P(L >= statistic) when the candidate is the truth, by Barndorff-Nielsen's saddlepoint formula.
inline double gaussian_pvalue(double statistic, Index dimension, double count) {
  if (!std::isfinite(statistic)) return 0;
  const double pole = (static_cast<double>(dimension) - count) / (2 * count);
  const auto transform = [&](double t) { return null_log_transform(dimension, count, t); };
  const auto exponent = [&](double t) { return transform(t) + t * statistic; };
  const auto curvature = [&](double t) {
    const double h = 1e-3 * (t - pole);
    return (transform(t + h) - 2 * transform(t) + transform(t - h)) / (h * h);
  };
  const auto [log_gap, least] =
      minimise([&](double x) { return exponent(pole + std::exp(x)); }, -25, 25, 70);
  const double saddle = pole + std::exp(log_gap);
  const auto signed_root = [](double t, double depth) {
    return std::copysign(std::sqrt(std::max(-2 * depth, 0.0)), -t);
  };
  const double root = signed_root(saddle, least);
  // The correction is 0 / 0 at the mean, and smooth: take it from a little way off.
  const double t = std::abs(root) > 0.1 ? saddle : 0.1 / std::sqrt(curvature(0));
  const double h = 1e-5 * (t - pole), slope = (transform(t + h) - transform(t - h)) / (2 * h);
  const double w = t == saddle ? root : signed_root(t, transform(t) - t * slope);
  const double corrected = root + std::log(-t * std::sqrt(curvature(t)) / w) / w;
  return std::abs(root) > 37 ? root < 0 : std::erfc(corrected / std::sqrt(2.0)) / 2;
}

}  // namespace gaussadvice
