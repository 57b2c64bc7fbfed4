// Walker's alias method: a draw from a law of counts in constant time.
#pragma once

#include <numeric>
#include <vector>

#include "gaussadvice/base/types.hpp"

namespace gaussadvice {

class AliasTable {
 public:
  // Counts that are less likely than the mode by more than this factor are left out.
  static constexpr double kNegligible = 1e-16;

  // The law has `mode()`, and `next_over_this(k)`, which is P(k + 1) / P(k).
  template <class Law>
  explicit AliasTable(const Law& law) : least_(law.mode()) {
    std::vector<double> weights{1};
    for (; least_ > 0 && weights.back() > kNegligible; --least_)
      weights.push_back(weights.back() / law.next_over_this(least_ - 1));
    std::reverse(weights.begin(), weights.end());
    for (double k = law.mode(); weights.back() > kNegligible; ++k)
      weights.push_back(weights.back() * law.next_over_this(k));
    level(weights);
  }

  // `uniform` is in [0, 1).
  double draw(double uniform) const {
    const double position = uniform * size_;
    const Index slot = static_cast<Index>(position);
    const Index is_aliased = position >= slots_[slot].boundary;
    return least_ + static_cast<double>(slot + is_aliased * slots_[slot].step_to_alias);
  }

 private:
  // Slot i covers [i, i + 1). It gives its own count below `boundary`, and another from there on.
  struct Slot {
    double boundary;
    Index step_to_alias;
  };

  // Tops up each slot that has less than the average from one that has more.
  void level(std::vector<double>& weights) {
    size_ = static_cast<double>(weights.size());
    const double scale = size_ / std::accumulate(weights.begin(), weights.end(), 0.0);
    std::vector<Index> lacking, spare;
    slots_.assign(weights.size(), {0, 0});
    for (Index i = 0; i < static_cast<Index>(weights.size()); ++i) {
      weights[i] *= scale;
      (weights[i] < 1 ? lacking : spare).push_back(i);
    }
    while (!lacking.empty() && !spare.empty()) {
      const Index taker = lacking.back(), giver = spare.back();
      lacking.pop_back();
      slots_[taker] = {static_cast<double>(taker) + weights[taker], giver - taker};
      weights[giver] -= 1 - weights[taker];
      if (weights[giver] >= 1) continue;
      spare.pop_back();
      lacking.push_back(giver);
    }
  }

  double least_, size_ = 0;
  std::vector<Slot> slots_;
};

}  // namespace gaussadvice
