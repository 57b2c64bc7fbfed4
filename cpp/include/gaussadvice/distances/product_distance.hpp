// Distances between binary products. Total variation is #P-hard: it is exact when few coordinates
// differ, and otherwise to a stated error by the formula of affinity_integral.hpp.
#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "gaussadvice/base/elementary.hpp"
#include "gaussadvice/base/parallel.hpp"

namespace gaussadvice {

// The exact sum costs twice as much for every two coordinates. Up to the first of these numbers it
// is the quicker way; up to the second it takes milliseconds.
inline constexpr Index kQuickCoordinates = 26, kExactCoordinates = 36;

namespace detail {

// A set of outcomes: its log likelihood ratio and its two probabilities.
struct Outcome {
  double ratio, p, q;

  Outcome operator*(const Outcome& other) const {
    return {ratio + other.ratio, p * other.p, q * other.q};
  }
  double overlap() const { return std::sqrt(p) * std::sqrt(q); }
};

inline constexpr Outcome kEverything{0, 1, 1};

// A coordinate, its outcome of greater overlap first.
using Coin = std::array<Outcome, 2>;

// Outcomes in order of their log likelihood ratio. It is held in fixed point: sums are then exact,
// and the chain of comparisons in a merge is short.
class SortedOutcomes {
 public:
  using Masses = double __attribute__((vector_size(16)));  // Under p and under q.

  // All 2^count outcomes of the coins, each joined with `start`. `unit` is a ratio of 1.
  SortedOutcomes(Outcome start, const Coin* coins, Index count, double unit)
      : SortedOutcomes(Index{1} << count) {
    SortedOutcomes scratch(std::max<Index>(size_ / 2, 1));
    SortedOutcomes* from = count % 2 == 0 ? this : &scratch;
    SortedOutcomes* to = count % 2 == 0 ? &scratch : this;
    from->ratios[0] = std::llround(start.ratio * unit);
    from->masses[0] = Masses{start.p, start.q};
    for (Index k = 0; k < count; ++k) {
      from->toss(Index{1} << k, coins[k], unit, *to);
      std::swap(from, to);
    }
  }

  Index size() const { return size_; }

  std::unique_ptr<std::int64_t[]> ratios;
  std::unique_ptr<Masses[]> masses;

 private:
  // Left uninitialised: clearing the arrays would take a good part of the time.
  explicit SortedOutcomes(Index size)
      : ratios(new std::int64_t[size]), masses(new Masses[size]), size_(size) {}

  // Joins each of the first `count` outcomes with each side of the coin. It merges from both ends
  // at once and without branches, as the comparisons are as good as random.
  void toss(Index count, const Coin& coin, double unit, SortedOutcomes& out) const {
    const std::int64_t steps[] = {std::llround(coin[0].ratio * unit),
                                  std::llround(coin[1].ratio * unit)};
    const Masses factors[] = {{coin[0].p, coin[0].q}, {coin[1].p, coin[1].q}};
    const std::int64_t gap = steps[1] - steps[0];
    const std::int64_t* ratio = ratios.get();
    const Masses* mass = masses.get();
    std::int64_t* out_ratio = out.ratios.get();
    Masses* out_mass = out.masses.get();
    const auto write = [&](Index place, Index side, Index first, Index second) {
      const Index source = first + side * (second - first);
      out_ratio[place] = ratio[source] + steps[side];
      out_mass[place] = mass[source] * factors[side];
    };
    Index low_first = 0, low_second = 0, high_first = count - 1, high_second = count - 1;
    for (Index k = 0; k < count; ++k) {
      const Index low_side = ratio[low_second] + gap < ratio[low_first];
      const Index high_side = ratio[high_second] + gap >= ratio[high_first];
      write(k, low_side, low_first, low_second);
      write(2 * count - 1 - k, high_side, high_first, high_second);
      low_first += 1 - low_side;
      low_second += low_side;
      high_first -= 1 - high_side;
      high_second -= high_side;
    }
  }

  Index size_;
};

// The sum of min(P, Q) over all outcomes, meeting in the middle.
inline double exact_overlap(Outcome sure, const std::vector<Coin>& coins) {
  using Masses = SortedOutcomes::Masses;
  double reach = 1 + std::abs(sure.ratio);
  for (const Coin& coin : coins) reach += std::abs(coin[0].ratio) + std::abs(coin[1].ratio);
  const double unit = 0x1p61 / reach;  // No sum of ratios can overflow.
  const Index count = static_cast<Index>(coins.size()), half = count / 2;
  const SortedOutcomes left(sure, coins.data(), half, unit);
  SortedOutcomes right(kEverything, coins.data() + half, count - half, unit);
  // Each outcome on the right gets the P of those before it, and the Q of it and those after.
  Masses running{0, 1};
  for (Index j = 0; j < right.size(); ++j) {
    const Masses own = right.masses[j];
    right.masses[j] = running;
    running += own * Masses{1, -1};
  }
  // Each outcome on the left is paired with the first on the right that makes P at least Q.
  constexpr Masses kIfPaired[] = {{0, 0}, {1, 1}};
  Masses overlap{};
  Index i = left.size() - 1, j = 0;
  while (i >= 0 && j < right.size()) {
    const Index is_paired = left.ratios[i] + right.ratios[j] >= 0;
    overlap += kIfPaired[is_paired] * (left.masses[i] * right.masses[j]);
    i -= is_paired;
    j += 1 - is_paired;
  }
  for (; i >= 0; --i) overlap[0] += left.masses[i][0] * running[0];
  return overlap[0] + overlap[1];
}

// The characteristic function of the log ratio under the measure sqrt(p q), at evenly spaced
// frequencies. Under that measure each coin adds a jump to the log ratio, with some chance.
class Characteristic {
 public:
  static constexpr int kFrequencies = 256, kPacks = kFrequencies / simd::kLanes;
  using Band = std::array<simd::ComplexPack, kPacks>;

  Characteristic(Outcome sure, const std::vector<Coin>& coins, double step)
      : affinity_(sure.overlap()), base_(sure.ratio), step_(step) {
    for (const auto& [major, minor] : coins) {
      const double overlap = major.overlap() + minor.overlap();
      affinity_ *= overlap;
      base_ += major.ratio;
      jumps_.push_back({minor.overlap() / overlap, minor.ratio - major.ratio});
    }
    // Those that damp most come first, so that a band is found negligible early.
    static constexpr double kWholeTurns =
        1e-4;  // Jumps of a larger square damp most frequencies alike.
    const auto damping = [](const Jump& j) {
      return j.chance * std::min(square(j.size), kWholeTurns);
    };
    std::sort(jumps_.begin(), jumps_.end(),
              [&](const Jump& a, const Jump& b) { return damping(a) > damping(b); });
    jumps_.resize(round_up(static_cast<Index>(jumps_.size()), kGroup));
    for (Jump& jump : jumps_) {
      jump.stride_cosine = std::cos(simd::kLanes * step * jump.size);
      jump.stride_sine = std::sin(simd::kLanes * step * jump.size);
    }
  }

  double affinity() const { return affinity_; }

  // start, start + step, ..., one for each lane.
  simd::Pack frequencies(double start) const {
    simd::Pack t;
    for (int lane = 0; lane < simd::kLanes; ++lane) t[lane] = start + lane * step_;
    return t;
  }

  // At kFrequencies frequencies from `start`. No factor exceeds 1 in modulus, so this gives up, and
  // returns false, once the product is `negligible` throughout.
  bool evaluate(double start, double negligible, Band& values) const {
    const simd::Pack t = frequencies(start);
    values.fill(simd::ComplexPack{simd::broadcast(1), simd::Pack{}});
    for (std::size_t first = 0; first < jumps_.size(); first += kGroup)
      if (multiply(&jumps_[first], t, values) < square(negligible)) return false;
    for (int k = 0; k < kPacks; ++k)
      values[k] = values[k] * simd::turn(base_ * (t + k * simd::kLanes * step_));
    return true;
  }

 private:
  static constexpr int kGroup = 4;

  struct Jump {
    double chance = 0, size = 0;
    double stride_cosine = 1, stride_sine = 0;  // Of the angle from one register to the next.
  };

  // By a group of jumps' factors, 1 - chance + chance exp(i t size). Returns the largest norm.
  static double multiply(const Jump* jumps, simd::Pack t, Band& values) {
    simd::ComplexPack moved[kGroup], stride[kGroup];
    double stay[kGroup];
    for (int g = 0; g < kGroup; ++g) {
      const simd::ComplexPack unit = simd::turn(t * jumps[g].size);
      moved[g] = {jumps[g].chance * unit.real, jumps[g].chance * unit.imaginary};
      stride[g] = {simd::broadcast(jumps[g].stride_cosine), simd::broadcast(jumps[g].stride_sine)};
      stay[g] = 1 - jumps[g].chance;
    }
    simd::Pack largest{};
    for (simd::ComplexPack& value : values) {
      simd::ComplexPack product = value;
#pragma GCC unroll 4
      for (int g = 0; g < kGroup; ++g) {
        product = product * simd::ComplexPack{stay[g] + moved[g].real, moved[g].imaginary};
        moved[g] = moved[g] * stride[g];
      }
      largest = simd::larger(largest, product.norm());
      value = product;
    }
    double norm = 0;
    for (int lane = 0; lane < simd::kLanes; ++lane) norm = std::max(norm, largest[lane]);
    return norm;
  }

  double affinity_, base_, step_;
  std::vector<Jump> jumps_;
};

// The midpoint rule's aliasing error is below 2 exp(-pi / step). Beyond the last frequency T, Re H
// is taken to keep its latest level, which errs by at most 2 affinity / (pi T).
inline double fourier_overlap(Outcome sure, const std::vector<Coin>& coins, double tolerance,
                              const Interrupt& interrupt) {
  // The tolerance's shares. The tail takes (2 / pi) / kReach of it, which is 98%.
  constexpr double kAliasingShare = 1e-4, kSkippedShare = 1e-3, kReach = 0.65;
  constexpr int kFrequencies = Characteristic::kFrequencies;
  const double step = kPi / std::log(2 / (kAliasingShare * tolerance));
  const Characteristic characteristic(sure, coins, step);
  const double affinity = characteristic.affinity();
  if (affinity < kSkippedShare * tolerance) return 0;
  const Index bands = 2 + static_cast<Index>(kReach * affinity / tolerance / step / kFrequencies);
  Vector integrals = Vector::Zero(bands), levels = Vector::Zero(bands);
  const auto integrate = [&](Index band) {
    const double start = (static_cast<double>(band) * kFrequencies + 0.5) * step;
    // Skipping values below c t loses about c log(T) / pi, and log(T) / pi is below 6.
    const double negligible = kSkippedShare * tolerance * std::max(1.0, start);
    Characteristic::Band values;
    if (!characteristic.evaluate(start, negligible, values)) return;
    simd::Pack t = characteristic.frequencies(start), integral{}, level{};
    for (const simd::ComplexPack& value : values) {
      integral += value.real / (0.25 + t * t);
      level += value.real;
      t += simd::kLanes * step;
    }
    integrals[band] = step * simd::sum(integral);
    levels[band] = simd::sum(level) / kFrequencies;
  };
  parallel_for(bands, integrate, interrupt);
  constexpr Index kLatestPart = 8;
  const double last = static_cast<double>(bands) * kFrequencies * step;
  const double tail = levels.tail(1 + bands / kLatestPart).mean() * 2 * std::atan2(0.5, last);
  return affinity * (integrals.sum() + tail) / kPi;
}

}  // namespace detail

// KL(p || q), from terms that are each positive, so that it is accurate when it is small.
inline double product_kl_divergence(VectorIn p, VectorIn q) {
  using simd::Pack;
  // seen log(seen / expected) - gap, where gap = seen - expected.
  const auto term = [](Pack seen, Pack expected, Pack gap) {
    constexpr double kLeastExcess = -1 + 0x1p-53, kMostExcess = 1e300;
    const Pack excess = simd::smaller(simd::larger(gap / expected, simd::broadcast(kLeastExcess)),
                                      simd::broadcast(kMostExcess));
    const Pack value = expected == 0 ? simd::broadcast(HUGE_VAL) : seen * simd::log1p(excess) - gap;
    return gap == 0 ? Pack{} : simd::larger(value, Pack{});
  };
  const auto divergence = [&](Pack a, Pack b) {
    return term(a, b, a - b) + term(1 - a, 1 - b, b - a);
  };
  const Index whole = p.size() - p.size() % simd::kLanes;
  Pack total{}, last_p{}, last_q{};
  for (Index i = whole; i < p.size(); ++i) {
    last_p[i - whole] = p[i];
    last_q[i - whole] = q[i];
  }
  for (Index i = 0; i < whole; i += simd::kLanes)
    total += divergence(simd::load(p.data() + i), simd::load(q.data() + i));
  return simd::sum(total + divergence(last_p, last_q));
}

// Exact if at most `most_exact` coordinates differ, and otherwise within `tolerance`.
inline double product_total_variation(VectorIn p, VectorIn q, double tolerance,
                                      const Interrupt& interrupt = never_interrupt,
                                      Index most_exact = kExactCoordinates) {
  using namespace detail;
  Outcome sure = kEverything;  // Of the coordinates in which only one outcome is possible in both.
  std::vector<Coin> coins;
  coins.reserve(static_cast<std::size_t>(p.size()));
  for (Index i = 0; i < p.size(); ++i) {
    if (p[i] == q[i]) continue;
    const Outcome zero{std::log1p(-p[i]) - std::log1p(-q[i]), 1 - p[i], 1 - q[i]};
    const Outcome one{std::log(p[i]) - std::log(q[i]), p[i], q[i]};
    const Coin coin = zero.overlap() < one.overlap() ? Coin{one, zero} : Coin{zero, one};
    if (coin[0].overlap() == 0) return 1;
    if (coin[1].overlap() == 0)
      sure = sure * coin[0];
    else
      coins.push_back(coin);
  }
  const bool are_few = static_cast<Index>(coins.size()) <= most_exact;
  const double overlap =
      are_few ? exact_overlap(sure, coins) : fourier_overlap(sure, coins, tolerance, interrupt);
  return std::clamp(1 - overlap, 0.0, 1.0);
}

}  // namespace gaussadvice
