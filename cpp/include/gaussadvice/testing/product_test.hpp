// The likelihood-ratio statistic of counts against a candidate binary product, and the bound on
// total variation that it gives. docs/guarantees.md has the proof.
#pragma once

#include "gaussadvice/testing/renyi_bound.hpp"

namespace gaussadvice {

// The proof rests on this: just over 1 / (1 - log 2), the most that crediting a coordinate with
// noise that it lacks can cost, as a part of its divergence and times its spread m q (1 - q).
namespace proved {
inline constexpr double kMiscreditCost = 3.26;
}  // namespace proved

// Tuning: a coordinate's deviance is credited with its noise only if its spread reaches a cutoff.
// A lower one credits more coordinates, but weakens the whole bound. The proof allows any from 8.
inline constexpr double kCreditCutoffs[] = {8, 25, 100};

// out[i] = sign(p_i - q_i) sqrt(2 m kl(p_i || q_i)), for the frequencies p = ones / m of m =
// `count` rows. All three vectors have length d. An outcome that q forbids gives an infinity.
inline void signed_root_deviances(double count, VectorIn ones, VectorIn q, VectorOut out) {
  constexpr Index kBlock = 128;
  constexpr double kTiny = 1e-300, kHuge = 1e300;  // They keep the logarithm finite.
  using Block = Eigen::Array<double, Eigen::Dynamic, 1, 0, kBlock>;
  // seen log(seen / expected) - (seen - expected), in a form that keeps its accuracy near zero.
  const auto term = [&](const Block& seen, const Block& expected) -> Block {
    const Block ratio = (seen / expected.max(kTiny)).max(kTiny).min(kHuge);
    return seen * (ratio.log() - (ratio - 1) / ratio) + (seen == 0).select(expected, 0);
  };
  for (Index first = 0; first < q.size(); first += kBlock) {
    const Index size = std::min(kBlock, q.size() - first);
    const Block seen = ones.segment(first, size);
    const Block chance = q.segment(first, size);
    const Block of_ones = term(seen, count * chance);
    const Block of_zeros = term(count - seen, count * (1 - chance));
    const Block roots = (2 * (of_ones + of_zeros).max(0.0)).sqrt();
    for (Index i = 0; i < size; ++i) {
      const bool impossible =
          (chance[i] == 0 && seen[i] > 0) || (chance[i] == 1 && seen[i] < count);
      out[first + i] = std::copysign(impossible ? HUGE_VAL : roots[i], seen[i] - count * chance[i]);
    }
  }
}

// Total variation from q (d) is at most this with probability 1 - share, given the sum `statistic`
// of the deviances of m = `count` rows. A credited coordinate with the spread v contributes
//   log(A + 2 B / v) <= log A + 2 B / (v A),   A = 1 - t + 3 t^2 / 2,   B = t / 3 + 3 t^2,
// to the log of the factor in the tail bound.
inline double product_tv_bound(double statistic, double count, VectorIn q, double share) {
  const Eigen::ArrayXd spreads = count * q.array() * (1 - q.array());
  double best = 1;
  for (const double cutoff : kCreditCutoffs) {
    const auto is_credited = spreads >= cutoff;
    const double credited = static_cast<double>(is_credited.count());
    const double scarcity = is_credited.select(2 / spreads, 0).sum();
    const double least_spread = is_credited.select(spreads, HUGE_VAL).minCoeff();
    const auto log_factor = [&](double t) {
      const double a_less_one = t * (1.5 * t - 1);
      return credited * std::log1p(a_less_one) +
             scarcity * t * (1.0 / 3 + 3 * t) / (1 + a_less_one);
    };
    const double divergence = renyi_bound(statistic, count, share, log_factor);
    const double bound = tv_from_renyi(divergence / (1 - proved::kMiscreditCost / least_spread));
    if (bound < best) best = bound;
  }
  return best;
}

}  // namespace gaussadvice
