// The noise in the mean of a stationary source. docs/any-sampler.md has the method.
#pragma once

#include "gaussadvice/noise/loudest_direction.hpp"

namespace gaussadvice {

// Of the covariance C of the mean of all the batches.
struct Survey {
  double trace = 0;            // tr C.
  double trace_of_square = 0;  // tr C^2.
  double loudest = 0;          // The largest eigenvalue that C could have, as far as can be seen.
  double degrees = HUGE_VAL;   // `trace` is as uncertain as a chi-square with this many.
  double persistence = 1;      // How many times dependence raises the loud directions' variance.
  Index lags = 1;              // Batches further apart than this look independent...
  bool mixed = true;           // ...unless this is false.
  double trend = 0;            // If they are not mixed, as `trend_share` gives.
};

// When dependence is taken to be more than that of neighbours. A false alarm costs only rows.
namespace survey_limits {
inline constexpr double kLagScore = 4.4, kBandScore = 3.2, kCorrelation = 0.4;
inline constexpr Index kFewestBatches = 16;
// Negative dependence is credited down to this part of the noise of independent batches.
inline constexpr double kQuietest = 0.25;
}  // namespace survey_limits

namespace detail {

inline bool only_neighbours_depend(const Dependence& found) {
  using namespace survey_limits;
  return found.lag_score < kLagScore && found.band_score < kBandScore &&
         std::max(found.neighbours, found.loud_neighbours) < kCorrelation;
}

// Long-run variance over variance, if correlations fall geometrically from that of neighbours.
inline double persistence(double correlation) {
  const double bounded = std::clamp(correlation, 0.0, 0.9);
  return (1 + bounded) / (1 - bounded);
}

}  // namespace detail

// Merges batches until only neighbours depend on each other, and reads the noise from those.
// `gram` is centred, and has at least kFewestBatches rows.
inline Survey survey_noise(MatrixIn gram) {
  using namespace survey_limits;
  Survey survey;
  if (!(gram.trace() > 0)) return survey;
  const Index count = gram.rows(), largest_group = count / kFewestBatches;
  Index group = 1;
  Matrix merged;
  Dependence found = measure_dependence(gram);
  while (!detail::only_neighbours_depend(found) && group < largest_group) {
    group = std::min(group + ceil_div(group, 2), largest_group);
    merged = merged_gram(gram, group);
    if (!(merged.trace() > 0)) return survey;
    found = measure_dependence(merged);
  }
  const Eigen::Ref<const Matrix> coarse = group == 1 ? gram : Eigen::Ref<const Matrix>(merged);
  survey.lags = group + group / 2;
  survey.mixed = detail::only_neighbours_depend(found);
  if (!survey.mixed) survey.trend = trend_share(coarse);

  const double batches = static_cast<double>(count) / static_cast<double>(group);
  const double overall = detail::persistence(found.neighbours);
  const double beyond_lags = overall / (1 + 2 * std::max(found.neighbours, 0.0));
  survey.trace = std::max(variance_of_mean(gram, survey.lags) * beyond_lags,
                          kQuietest * found.trace / batches);
  // The shape is that of one batch's covariance, with loud directions given their own persistence.
  const double scale = survey.trace / found.trace;
  const double loud = std::max(detail::persistence(found.loud_neighbours) / overall, 1.0);
  survey.persistence = scale * batches * loud;
  survey.trace_of_square =
      std::min(found.trace_of_square * square(scale * loud), square(survey.trace));
  survey.loudest =
      std::min(loudest_variance(coarse, found) * scale * loud, std::sqrt(survey.trace_of_square));

  const Eigen::ArrayXd lengths = coarse.diagonal() / coarse.trace();
  const double from_lengths = (lengths - lengths.mean()).square().sum();
  const double from_neighbours = 4 * survey.trace_of_square / square(survey.trace) / (batches - 3);
  survey.degrees = 2 / (from_lengths + from_neighbours);
  return survey;
}

}  // namespace gaussadvice
