// An upper confidence bound on a squared error r^2, from an unbiased estimate of it.
// docs/any-sampler.md has the method.
#pragma once

#include <array>
#include <cmath>

#include "gaussadvice/base/numerics.hpp"

namespace gaussadvice {

// The guarantee rests on these. Looks are at least this part of the rows apart, and a path that is
// seen only then must pass a level by this many deviations of one step to be caught, on average
// (Siegmund).
inline constexpr double kLeastLookSpacing = 0.05;
inline constexpr double kOvershoot = 0.5826;
// An error is taken to show at least this part of its squared length.
inline constexpr double kLeastSeen = 0.1;

// Tuning: any weights that sum to 1 give a valid test. The first bet is that the error is as the
// fit predicts. Each further one halves the distance from there to the error that is tested.
inline constexpr std::array kBetWeights{0.92, 0.05, 0.015, 0.005, 0.004, 0.003, 0.003};
// Tuning: a prediction counts for at most this part of the error that is tested.
inline constexpr double kLargestPrediction = 0.7;

// At worst the whole error lies along the loudest direction of the noise. The estimate is then
// (r + x)^2 - loudest + y, for independent x and y of mean zero. x is normal with variance
// `loudest`. y has the variance `pairs` + `wander`, and the third cumulant `skew`.
// One known axis may be split off. It is then measured by itself, and is no part of the estimate.
struct ErrorNoise {
  double loudest, pairs, wander, skew;
  double degrees;         // Of the estimates of the variances.
  double axis = 0;        // The variance along the axis; 0 if none is split off.
  double along_axis = 0;  // The size of the error seen along it.
  // The variance along the error itself is `usual`, plus `hidden` + `excess` / its squared length
  // if that is positive.
  double usual = HUGE_VAL, hidden = 0, excess = 0;
};

namespace detail {

inline constexpr double kTinyVariance = 1e-300;  // Keeps a quotient finite.

// How an estimate most likely came to fall short of an error r: it is seen with length m, where m
// minimises (r - m)^2 / loudest + (m^2 - seen)^2 / rest.
struct Path {
  double length, cost_of_length, cost_of_rest;

  double cost() const { return cost_of_length + cost_of_rest; }
};

inline Path likeliest_path(double seen, double error, double loudest, double rest) {
  constexpr int kSteps = 40;
  constexpr double kTolerance = 1e-6;
  constexpr double kNoRest = 1e200;  // From this weight on, `rest` counts as zero.
  loudest += kTinyVariance;
  const double weight = 2 * loudest / rest;
  if (!(weight < kNoRest)) {
    const double length = std::sqrt(std::max(seen, 0.0));
    return {length, square(error - length) / loudest, 0};
  }
  // Newton's method from above: the cost's slope is convex, and its last root is the minimum.
  double length = error;
  for (int step = 0; step < kSteps; ++step) {
    const double slope = length - error + weight * length * (square(length) - seen);
    const double change = slope / (1 + weight * (3 * square(length) - seen));
    length -= change;
    if (change < kTolerance * length) break;
  }
  return {length, square(error - length) / loudest, square(square(length) - seen) / rest};
}

// With `loudest` narrowed to the variance along the error. If that lay along the loudest direction,
// it would be seen shortened, exactly when the estimate falls short; `excess` is read accordingly.
inline ErrorNoise along_error(double estimate, double squared_error, ErrorNoise noise) {
  const double seen = estimate + noise.loudest;
  if (!(noise.usual < noise.loudest && seen < squared_error)) return noise;
  const Path path =
      likeliest_path(seen, std::sqrt(squared_error), noise.loudest, noise.pairs + noise.wander);
  const double shortened =
      std::max(square(path.length) - noise.loudest, kLeastSeen * squared_error);
  const double unusual = std::max(noise.hidden + noise.excess / shortened, 0.0);
  const double narrowed = std::min(noise.loudest, noise.usual + unusual);
  noise.pairs += 2 * (square(noise.loudest) - square(narrowed));
  noise.loudest = narrowed;
  return noise;
}

// The cost of the likeliest path, for the part of the error that is off the known axis.
inline double squared_shortfall_off_axis(double estimate, double squared_error,
                                         const ErrorNoise& noise) {
  const double error = std::sqrt(squared_error);
  const double seen = estimate + noise.loudest;
  if (!(seen < squared_error)) return 0;
  const double rest = noise.pairs + noise.wander;
  const Path path = likeliest_path(seen, error, noise.loudest, rest);
  if (!(noise.skew > 0 && rest > 0)) return path.cost();
  // A sum of squares falls less readily than a normal: by this factor, to first order.
  const double lighter = 1 + noise.skew / rest * std::sqrt(path.cost_of_rest / rest) / 3;
  return likeliest_path(seen, error, noise.loudest, rest / lighter).cost();
}

}  // namespace detail

// By how many deviations what is seen falls short of `squared_error`, on the likeliest path.
inline double shortfall(double estimate, double squared_error, const ErrorNoise& anywhere) {
  const ErrorNoise noise = detail::along_error(estimate, squared_error, anywhere);
  double squared = detail::squared_shortfall_off_axis(estimate, squared_error, noise);
  if (noise.axis > 0) {
    const double error = std::sqrt(squared_error);
    if (!(noise.along_axis < error)) return 0;
    const auto cost = [&](double along) {
      const double off_axis = std::max(squared_error - square(along), 0.0);
      return square(along - noise.along_axis) / noise.axis +
             detail::squared_shortfall_off_axis(estimate, off_axis, noise);
    };
    // The cost can have a dip near each end.
    constexpr int kSearchSteps = 8;
    const double middle = (noise.along_axis + error) / 2;
    squared = std::min({cost(noise.along_axis), cost(error),
                        minimise(cost, noise.along_axis, middle, kSearchSteps).second,
                        minimise(cost, middle, error, kSearchSteps).second});
  }
  if (std::isinf(noise.degrees)) return std::sqrt(squared);
  // Wallace's normal equivalent of Student's t.
  return std::sqrt((noise.degrees - 0.5) * std::log1p(squared / noise.degrees));
}

// The log of a mixture of likelihood ratios against `squared_error`. The estimate's noise is close
// to a Brownian motion, so this ever passes log(1 / share) with probability about `share`.
inline double error_evidence(double estimate, double predicted, double squared_error,
                             const ErrorNoise& noise) {
  constexpr double kOverwhelming = 30;  // Beyond any share, and exp would overflow.
  const double seen = shortfall(estimate, squared_error, noise);
  if (seen > kOverwhelming) return seen;
  // What the pairs tell grows as the square of the rows, and the rest in proportion to them.
  const double linear = noise.wander + 4 * (noise.loudest + noise.axis) * squared_error;
  const double growth = 1 + noise.pairs / (noise.pairs + linear + detail::kTinyVariance);
  const double overshoot = kOvershoot * std::sqrt(growth * kLeastLookSpacing);
  ErrorNoise typical = noise;
  typical.along_axis = std::sqrt(noise.axis);
  double drift =
      shortfall(std::min(predicted, kLargestPrediction * squared_error), squared_error, typical);
  double total = 0;
  for (const double weight : kBetWeights) {
    total += weight * std::exp(drift * (seen + overshoot - drift / 2));
    drift /= 2;
  }
  return std::log(total);
}

// The least squared error that `is_ruled_out`, by doubling a step and then halving it.
template <class Test>
double least_ruled_out(double estimate, const ErrorNoise& noise, const Test& is_ruled_out) {
  constexpr int kDoublings = 60, kHalvings = 16;
  double low = std::max(estimate, 0.0);
  double step = 2 * (noise.loudest + noise.axis + std::sqrt(noise.pairs + noise.wander));
  if (step == 0) return low + square(noise.along_axis);
  for (int k = 0; !is_ruled_out(low + step); ++k) {
    if (k == kDoublings) return HUGE_VAL;
    low += step;
    step *= 2;
  }
  for (int k = 0; k < kHalvings; ++k) {
    step /= 2;
    if (!is_ruled_out(low + step)) low += step;
  }
  return low + step;
}

// Holds at every look at once, with probability 1 - share.
inline double running_error_bound(double estimate, double predicted, const ErrorNoise& noise,
                                  double share) {
  return least_ruled_out(estimate, noise, [&](double squared_error) {
    return error_evidence(estimate, predicted, squared_error, noise) >= -std::log(share);
  });
}

// For one look; it fails as often as a standard normal exceeds `deviations`.
inline double fixed_error_bound(double estimate, const ErrorNoise& noise, double deviations) {
  return least_ruled_out(estimate, noise, [&](double squared_error) {
    return shortfall(estimate, squared_error, noise) >= deviations;
  });
}

}  // namespace gaussadvice
