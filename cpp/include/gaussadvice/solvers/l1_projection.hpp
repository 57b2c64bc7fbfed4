// Euclidean projection on the l1 ball, in linear time and with no allocation on one thread.
#pragma once

#include <array>
#include <cmath>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/simd.hpp"

namespace gaussadvice {

namespace detail {

// The sum and the number of the magnitudes over a threshold. A NaN counts as over.
struct Survivors {
  double sum = 0, count = 0;
};

inline Survivors survivors(const double* values, Index size, double threshold) {
  using namespace simd;
  constexpr int kChains = 4;  // Independent sums hide the latency of addition.
  Pack sums[kChains] = {}, counts[kChains] = {};
  const auto add = [&](int chain, Index at) {
    const Pack magnitude = abs(load(values + at));
    const auto below = magnitude <= threshold;
    sums[chain] = below ? sums[chain] : sums[chain] + magnitude;
    counts[chain] = below ? counts[chain] : counts[chain] + 1;
  };
  Index i = 0;
  for (; i + kChains * kLanes <= size; i += kChains * kLanes)
    for (int chain = 0; chain < kChains; ++chain) add(chain, i + chain * kLanes);
  for (; i + kLanes <= size; i += kLanes) add(0, i);
  Survivors total{sum(sums[0] + sums[1] + (sums[2] + sums[3])),
                  sum(counts[0] + counts[1] + (counts[2] + counts[3]))};
  for (; i < size; ++i) {
    const bool over = !(std::abs(values[i]) <= threshold);
    total.sum += over ? std::abs(values[i]) : 0;
    total.count += over ? 1 : 0;
  }
  return total;
}

// A long vector is cut into at most this many pieces, each long enough to repay a thread.
inline constexpr Index kPieces = 8;
inline constexpr Index kLeastPiece = Index{1} << 19;

inline Index projection_grain(Index size) { return std::max(kLeastPiece, ceil_div(size, kPieces)); }

inline Survivors survivors(VectorIn v, double threshold) {
  const Index grain = projection_grain(v.size());
  if (v.size() <= grain) return survivors(v.data(), v.size(), threshold);
  std::array<Survivors, kPieces> pieces{};
  parallel_ranges(v.size(), grain, [&](Index begin, Index end) {
    pieces[begin / grain] = survivors(v.data() + begin, end - begin, threshold);
  });
  Survivors total;
  for (const Survivors& piece : pieces) {
    total.sum += piece.sum;
    total.count += piece.count;
  }
  return total;
}

}  // namespace detail

// The least t >= 0 with sum(max(|v| - t, 0)) <= radius; not finite if some entry of v is not.
// This is Newton's method (Michelot's), which may start from any guess and ends at the same bits.
// Each pass quarters the product of the survivors' number and their excess, so passes are few.
inline double l1_threshold(VectorIn v, double radius, double guess = 0) {
  // A long vector gets its guess from the same problem on a sample of its entries.
  constexpr Index kSample = 2048, kWorthSampling = 16 * kSample;
  if (guess == 0 && v.size() >= kWorthSampling) {
    Eigen::Matrix<double, kSample, 1> sample;
    for (Index i = 0; i < kSample; ++i) sample[i] = v[i * (v.size() / kSample)];
    guess = l1_threshold(sample, radius * kSample / static_cast<double>(v.size()));
  }
  detail::Survivors over = detail::survivors(v, guess);
  if (over.count == 0 && guess > 0) {
    guess = 0;
    over = detail::survivors(v, guess);
  }
  if (!std::isfinite(over.sum)) return over.sum;
  // After the first step the threshold only rises, so more survivors then mean rounding error.
  bool is_rising = false;
  while (over.count > 0) {
    const double previous = guess;
    guess = std::max((over.sum - radius) / over.count, 0.0);
    if (guess == previous) break;
    const double before = over.count;
    over = detail::survivors(v, guess);
    if (over.count == before || (is_rising && over.count > before)) break;
    is_rising = true;
  }
  return guess;
}

// out = sign(v) max(|v| - threshold, 0); it may alias v.
inline void soft_threshold(VectorIn v, double threshold, VectorOut out) {
  parallel_ranges(v.size(), detail::projection_grain(v.size()), [&](Index begin, Index end) {
    const auto piece = v.segment(begin, end - begin).array();
    out.segment(begin, end - begin) = piece - piece.min(threshold).max(-threshold);
  });
}

// out = argmin |x - v| subject to |x|_1 <= radius; it may alias v. Returns the threshold, which is
// a good `guess` for a similar problem.
inline double project_l1(VectorIn v, double radius, VectorOut out, double guess = 0) {
  constexpr double kSwamping = 1e3;  // Numbers this many radii in size leave rounding that matters.
  const double threshold = l1_threshold(v, radius, guess);
  if (radius > 0 && threshold > kSwamping * radius && std::isfinite(threshold)) {
    // Subtracting such a threshold would lose the radius in rounding. Only magnitudes within a
    // radius of the largest can survive, and lowering them all alike changes nothing.
    const double top = v.lpNorm<Eigen::Infinity>();
    for (Index i = 0; i < v.size(); ++i)
      out[i] = std::copysign(std::max(std::abs(v[i]) - top + radius, 0.0), v[i]);
    project_l1(out, radius, out);
    return threshold;
  }
  soft_threshold(v, radius > 0 ? threshold : HUGE_VAL, out);
  if (threshold * static_cast<double>(v.size()) > kSwamping * radius) {  // Roundings can add up.
    const double norm = out.lpNorm<1>();
    if (norm > radius) out *= radius / norm;
  }
  return threshold;
}

}  // namespace gaussadvice
