// An upper confidence bound on a squared error r^2, from an unbiased estimate of it.
// docs/any-sampler.md has the method.
#pragma once

#include <array>
#include <cmath>

#include "gaussadvice/base/numerics.hpp"

namespace gaussadvice {

// At worst the whole error lies along the loudest direction of the noise. The estimate is then
// (r + x)^2 - loudest + y, for independent centred normals x and y of variances `loudest` and
// `rest`. One known axis may be split off. It is then measured by itself, and is no part of the
// estimate.
struct ErrorNoise {
  double loudest, rest;
  double degrees;         // Of the estimates of the variances.
  double axis = 0;        // The variance along the axis; 0 if none is split off.
  double along_axis = 0;  // The size of the error seen along it.
  // The variance along the error itself is at most `usual` + `excess` / its squared length.
  double usual = HUGE_VAL, excess = 0;

  // When an estimate falls short, the error that is seen can be as little as this part of it.
  static constexpr double kLeastSeen = 0.45;

  ErrorNoise along_error_of(double squared_error) const {
    ErrorNoise narrowed = *this;
    narrowed.loudest = std::min(loudest, usual + excess / (kLeastSeen * squared_error));
    narrowed.rest += 2 * (square(loudest) - square(narrowed.loudest));
    return narrowed;
  }
};

namespace detail {

inline double squared_shortfall_off_axis(double estimate, double squared_error,
                                         const ErrorNoise& noise) {
  constexpr int kSteps = 10;
  const double error = std::sqrt(squared_error), seen = estimate + noise.loudest;
  if (!(seen < squared_error)) return 0;
  const auto cost = [&](double length) {
    return square(error - length) / (noise.loudest + 1e-300) +
           square(square(length) - seen) / (noise.rest + 1e-300);
  };
  // Newton's method from above: the cost's slope is convex, and its last root is the minimum.
  const double weight = 2 * noise.loudest / (noise.rest + 1e-300);
  const double least = std::sqrt(std::max(seen, 0.0));
  double length = error;
  for (int step = 0; step < kSteps && weight < 1e200; ++step) {
    const double slope = length - error + weight * length * (square(length) - seen);
    const double change = slope / (1 + weight * (3 * square(length) - seen));
    length -= change;
    if (change < 1e-6 * error) break;
  }
  const double along_alone = seen > 0 ? square(error - least) / (noise.loudest + 1e-300) : HUGE_VAL;
  return std::min({cost(length), cost(least), along_alone});
}

}  // namespace detail

// By how many deviations what is seen falls short of `squared_error`, on the likeliest path.
inline double shortfall(double estimate, double squared_error, const ErrorNoise& anywhere) {
  const ErrorNoise noise = anywhere.along_error_of(squared_error);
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
    const double middle = (noise.along_axis + error) / 2;
    squared = std::min({cost(noise.along_axis), cost(error),
                        minimise(cost, noise.along_axis, middle, 8).second,
                        minimise(cost, middle, error, 8).second});
  }
  if (std::isinf(noise.degrees)) return std::sqrt(squared);
  // Wallace's normal equivalent of Student's t.
  return std::sqrt((noise.degrees - 0.5) * std::log1p(squared / noise.degrees));
}

// The sequential test's first bet is that the error is as the fit predicts. Each further one halves
// the distance from there to the error that is tested.
inline constexpr std::array kBetWeights{0.92, 0.05, 0.015, 0.005, 0.004, 0.003, 0.003};
// A prediction counts for at most this part of the error that is tested.
inline constexpr double kLargestPrediction = 0.7;
// Looks are at least this part of the rows apart. A path that is seen only then must pass a level
// by 0.5826 deviations of one step to be caught, on average (Siegmund).
inline constexpr double kLeastLookSpacing = 0.05, kOvershoot = 0.5826;

// The log of a mixture of likelihood ratios against `squared_error`. The estimate's noise is close
// to a Brownian motion, so this ever passes log(1 / share) with probability about `share`.
inline double error_evidence(double estimate, double predicted, double squared_error,
                             const ErrorNoise& noise) {
  const double seen = shortfall(estimate, squared_error, noise);
  if (seen > 30) return seen;  // Beyond any share, and exp would overflow.
  const double overshoot = kOvershoot * std::sqrt(kLeastLookSpacing);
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

// The least squared error that `is_ruled_out`.
template <class Test>
double least_ruled_out(double estimate, const ErrorNoise& noise, const Test& is_ruled_out) {
  constexpr int kDoublings = 60, kHalvings = 16;
  double low = std::max(estimate, 0.0);
  double step = 2 * (noise.loudest + noise.axis + std::sqrt(noise.rest));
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
