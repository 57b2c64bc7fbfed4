// The noise in the mean of a stationary source. docs/any-sampler.md has the method.
#pragma once

#include <algorithm>
#include <functional>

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
  double tail = 0;   // Hill's estimate for the batches' squared lengths; from 1 they have no mean.
  double trend = 0;  // If they are not mixed, as `trend_share` gives.
};

// The large-sample guarantee rests on these: run benchmarks/any_sampler.py after changing one.
namespace survey_limits {
inline constexpr double kCorrelation = 0.4;  // Neighbours that are more alike than this are merged.
inline constexpr Index kFewestBatches = 16;
// Negative dependence is credited down to this part of the noise of independent batches.
inline constexpr double kQuietest = 0.25;
inline constexpr double kAlternating = 0.7;  // Below this part, the dependence is plainly negative.
// A slow direction is sought in batches merged so many at a time, at so many deviations.
inline constexpr Index kProbeGroups[] = {4, 16};
inline constexpr double kProbeScore = 3.5;
inline constexpr Index kMostTailBatches = 24, kTailPart = 16;  // Hill's estimate uses the longest.
inline constexpr Index kFewestTailBatches = 4;
inline constexpr double kMostCorrelation = 0.9;  // Keeps the long-run variance finite.
}  // namespace survey_limits

namespace detail {

// Batches merged `group` at a time.
struct Level {
  Index group = 1;
  Matrix gram;
  Dependence found;

  Level(Index size, Matrix merged) : group(size), gram(std::move(merged)) {
    if (gram.trace() > 0) found = measure_dependence(gram);
  }

  Index lags() const { return group + group / 2; }

  bool only_neighbours_depend() const {
    return found.reach == 1 && !found.faint &&
           std::max(found.neighbours, found.loud_neighbours) < survey_limits::kCorrelation;
  }
};

// One slow direction among many fast ones hardly moves a trace, but it grows louder as batches
// merge. Returns how many more should merge for that reason, or 1.
inline Index group_of_slow_direction(const Level& level, double loudest) {
  using namespace survey_limits;
  const Index most = level.gram.rows() / kFewestBatches;
  for (const Index wanted : kProbeGroups) {
    const Index group = std::min(wanted, most);
    if (group < 2) break;
    const Level probe(group, merged_gram(level.gram, group));
    if (!(probe.found.trace > 0)) break;
    const double count = static_cast<double>(probe.gram.rows());
    const double hidden = std::sqrt(level.found.trace_of_square / count);
    const double bulk = level.found.trace_of_square / level.found.trace;
    const double excess = std::max(loudest - bulk, hidden);
    const double expected = std::min(bulk + excess + square(hidden) / excess, level.found.trace);
    const double deviation = std::sqrt(2 / count) * (loudest + hidden / 2);
    const double allowed =
        (expected + kProbeScore * deviation) * (1 + 2 * std::max(level.found.neighbours, 0.0));
    if (loudest_seen(probe.gram, probe.found) * static_cast<double>(group) > allowed) return group;
    if (group == most) break;
  }
  return 1;
}

inline double tail_heaviness(Vector lengths) {
  using namespace survey_limits;
  const Index count =
      std::clamp<Index>(lengths.size() / kTailPart, kFewestTailBatches, kMostTailBatches);
  std::nth_element(lengths.begin(), lengths.begin() + count, lengths.end(), std::greater<>());
  return (lengths.head(count).array().max(1e-300) / std::max(lengths[count], 1e-300)).log().mean();
}

// Long-run variance over variance, if correlations fall geometrically from that of neighbours.
inline double persistence(double correlation) {
  const double bounded = std::clamp(correlation, 0.0, survey_limits::kMostCorrelation);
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
  detail::Level level(1, gram);
  // Merged batches have less power, so what finer ones plainly showed must not be forgotten.
  Index reach = 1;
  double loudest = 0;
  while (level.found.trace > 0) {
    reach = std::max(reach, (level.found.reach - 1) * level.group + 1);
    loudest = loudest_variance(level.gram, level.found);
    Index wanted = std::max(level.group + ceil_div(level.group, 2), ceil_div(2 * reach, 3));
    survey.mixed = level.only_neighbours_depend() && level.lags() >= reach;
    if (survey.mixed) wanted = level.group * detail::group_of_slow_direction(level, loudest);
    wanted = std::min(wanted, largest_group);
    if (wanted <= level.group) break;
    level = detail::Level(wanted, merged_gram(gram, wanted));
  }
  if (!(level.found.trace > 0)) return {};
  const auto& [group, coarse, found] = level;
  survey.lags = level.lags();
  survey.tail = detail::tail_heaviness(gram.diagonal());
  if (!survey.mixed) survey.trend = trend_share(coarse);

  const double batches = static_cast<double>(count) / static_cast<double>(group);
  const double overall = detail::persistence(found.neighbours);
  const double beyond_lags = overall / (1 + 2 * std::max(found.neighbours, 0.0));
  double variance = variance_of_mean(gram, survey.lags);
  // Negative correlations often alternate, and a sum that ends on a negative one falls short.
  if (variance < kAlternating * variance_of_mean(gram, 0))
    variance = std::max(variance, variance_of_mean(gram, survey.lags + 1));
  survey.trace = std::max(variance * beyond_lags, kQuietest * found.trace / batches);
  // The shape is that of one batch's covariance, with loud directions given their own persistence.
  const double scale = survey.trace / found.trace;
  const double loud = std::max(detail::persistence(found.loud_neighbours) / overall, 1.0);
  survey.persistence = scale * batches * loud;
  survey.trace_of_square =
      std::min(found.trace_of_square * square(scale * loud), square(survey.trace));
  survey.loudest = std::min(loudest * scale * loud, std::sqrt(survey.trace_of_square));

  const Eigen::ArrayXd lengths = coarse.diagonal() / coarse.trace();
  const double from_lengths = (lengths - lengths.mean()).square().sum();
  const double from_neighbours = 4 * survey.trace_of_square / square(survey.trace) / (batches - 3);
  survey.degrees = 2 / (from_lengths + from_neighbours);
  return survey;
}

}  // namespace gaussadvice
