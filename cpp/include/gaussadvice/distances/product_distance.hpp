// Total variation between binary products, which is #P-hard: exact when few coordinates differ, and
// otherwise to a stated error by the Fourier formula of gaussian_distance.hpp.
#pragma once

#include <complex>
#include <vector>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/simd.hpp"

namespace gaussadvice {

inline constexpr Index kExactCoordinates = 36;

namespace detail {

// A set of outcomes: its log likelihood ratio and its two probabilities.
struct Outcome {
  double ratio = 0, p = 1, q = 1;
  Outcome operator*(const Outcome& other) const {
    return {ratio + other.ratio, p * other.p, q * other.q};
  }
  bool operator<(const Outcome& other) const { return ratio < other.ratio; }
  double overlap() const { return std::sqrt(p) * std::sqrt(q); }
};

// A coordinate, its outcome of greater overlap first.
using Coin = std::array<Outcome, 2>;

inline std::vector<Outcome> sorted_outcomes(Outcome start, const Coin* coin, const Coin* end) {
  std::vector<Outcome> all{start};
  for (; coin != end; ++coin) {
    const Index half = static_cast<Index>(all.size());
    all.resize(2 * all.size());
    for (Index i = 0; i < half; ++i)
      all[half + i] = all[i] * (*coin)[1], all[i] = all[i] * (*coin)[0];
    std::inplace_merge(all.begin(), all.begin() + half, all.end());
  }
  return all;
}

// The sum of min(P, Q) over all outcomes, meeting in the middle.
inline double exact_overlap(Outcome sure, const std::vector<Coin>& coins) {
  const Coin* middle = coins.data() + coins.size() / 2;
  const auto left = sorted_outcomes(sure, coins.data(), middle);
  const auto right = sorted_outcomes({}, middle, coins.data() + coins.size());
  double overlap = 0, p_below = 0, q_above = 1;
  auto b = right.begin();
  for (auto a = left.rbegin(); a != left.rend(); ++a) {
    for (; b != right.end() && a->ratio + b->ratio < 0; ++b) p_below += b->p, q_above -= b->q;
    overlap += a->p * p_below + a->q * q_above;
  }
  return overlap;
}

// Under the measure sqrt(p q), a coin adds `jump` to the log ratio with probability `chance`.
struct Jump {
  double chance = 0, jump = 0;
  std::complex<double> turn = 1;  // exp(i step jump)
};

inline constexpr int kFrequencies = 256;

// The jumps' characteristic function at start + k step. No factor exceeds 1 in modulus, so the
// product is left unfinished, as zero, once it is `negligible` throughout.
inline std::array<std::complex<double>, kFrequencies> characteristic(const std::vector<Jump>& jumps,
                                                                     double start,
                                                                     double negligible) {
  using simd::Pack;
  constexpr int kPacks = 2, kGroup = kPacks * simd::kLanes;
  std::array<Pack, kFrequencies> real, imaginary{};
  real.fill(simd::broadcast(1));
  for (std::size_t first = 0; first < jumps.size(); first += kGroup) {
    Pack stay[kPacks], x[kPacks], y[kPacks], c[kPacks], s[kPacks];
    for (int k = 0; k < kGroup; ++k) {
      const Jump jump = first + k < jumps.size() ? jumps[first + k] : Jump{};
      const int pack = k / simd::kLanes, lane = k % simd::kLanes;
      const std::complex<double> moved = std::polar(jump.chance, start * jump.jump);
      stay[pack][lane] = 1 - jump.chance, x[pack][lane] = moved.real(),
      y[pack][lane] = moved.imag();
      c[pack][lane] = jump.turn.real(), s[pack][lane] = jump.turn.imag();
    }
    Pack largest{};
    for (int t = 0; t < kFrequencies; ++t) {
      for (int k = 0; k < kPacks; ++k) {
        const Pack a = stay[k] + x[k];
        imaginary[t] =
            imaginary[t] * a + std::exchange(real[t], real[t] * a - imaginary[t] * y[k]) * y[k];
        y[k] = y[k] * c[k] + std::exchange(x[k], x[k] * c[k] - y[k] * s[k]) * s[k];
      }
      const Pack size = real[t] * real[t] + imaginary[t] * imaginary[t];
      largest = size > largest ? size : largest;
    }
    double bound = 1;
    for (int lane = 0; lane < simd::kLanes; ++lane) bound *= largest[lane];
    if (bound < square(negligible)) return {};
  }
  std::array<std::complex<double>, kFrequencies> values;
  for (int t = 0; t < kFrequencies; ++t) {
    values[t] = 1;
    for (int lane = 0; lane < simd::kLanes; ++lane)
      values[t] *= std::complex(real[t][lane], imaginary[t][lane]);
  }
  return values;
}

// The midpoint rule's aliasing error is below 2 exp(-pi / step). Beyond the last frequency T, Re H
// is taken to keep its latest level, which errs by at most 2 affinity / (pi T).
inline double fourier_overlap(Outcome sure, const std::vector<Coin>& coins, double tolerance,
                              const Interrupt& interrupt) {
  const double step = kPi / std::log(2e4 / tolerance);
  double affinity = sure.overlap(), base = sure.ratio;
  std::vector<Jump> jumps;
  for (const auto& [major, minor] : coins) {
    const double overlap = major.overlap() + minor.overlap(), jump = minor.ratio - major.ratio;
    affinity *= overlap, base += major.ratio;
    jumps.push_back({minor.overlap() / overlap, jump, std::polar(1.0, step * jump)});
  }
  if (affinity < 1e-3 * tolerance) return 0;
  const auto damping = [](const Jump& j) { return j.chance * std::min(square(j.jump), 1e-4); };
  std::sort(jumps.begin(), jumps.end(),
            [&](const Jump& a, const Jump& b) { return damping(a) > damping(b); });
  const Index bands = 2 + static_cast<Index>(0.65 * affinity / tolerance / step / kFrequencies);
  Vector integrals = Vector::Zero(bands), levels = integrals;
  const auto integrate = [&](Index band) {
    const double start = (static_cast<double>(band) * kFrequencies + 0.5) * step;
    const auto values = characteristic(jumps, start, 1e-4 * tolerance * std::max(1.0, start));
    for (int k = 0; k < kFrequencies; ++k) {
      if (values[k] == 0.0) continue;
      const double t = start + k * step, value = (values[k] * std::polar(1.0, t * base)).real();
      integrals[band] += step * value / (0.25 + t * t), levels[band] += value / kFrequencies;
    }
  };
  parallel_for(bands, integrate, interrupt);
  const double last = static_cast<double>(bands) * kFrequencies * step;
  const double tail = levels.tail(1 + bands / 8).mean() * 2 * std::atan2(0.5, last);
  return affinity * (integrals.sum() + tail) / kPi;
}

}  // namespace detail

inline double product_total_variation(VectorIn p, VectorIn q, double tolerance,
                                      const Interrupt& interrupt = never_interrupt) {
  using namespace detail;
  Outcome sure;  // Of the coordinates in which only one outcome is possible under both.
  std::vector<Coin> coins;
  for (Index i = 0; i < p.size(); ++i) {
    if (p[i] == q[i]) continue;
    Coin coin{{{std::log1p(-p[i]) - std::log1p(-q[i]), 1 - p[i], 1 - q[i]},
               {std::log(p[i]) - std::log(q[i]), p[i], q[i]}}};
    if (coin[0].overlap() < coin[1].overlap()) std::swap(coin[0], coin[1]);
    if (coin[0].overlap() == 0) return 1;
    if (coin[1].overlap() == 0)
      sure = sure * coin[0];
    else
      coins.push_back(coin);
  }
  const bool few = static_cast<Index>(coins.size()) <= kExactCoordinates;
  const double overlap =
      few ? exact_overlap(sure, coins) : fourier_overlap(sure, coins, tolerance, interrupt);
  return std::clamp(1 - overlap, 0.0, 1.0);
}

}  // namespace gaussadvice
