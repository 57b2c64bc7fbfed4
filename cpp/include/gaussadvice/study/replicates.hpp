// What every kernel of a study shares. Each has a const method `run(first, errors)`.
#pragma once

#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// The last word of a replicate's key.
enum class Stream : std::uint64_t { kMean, kFolds, kScatter };

// A key is (seed, scenario, replicate, stream). This is that of the replicate `offset` after the
// first.
inline Key key_of(const Key& first, Index offset, Stream stream) {
  return {first[0], first[1], first[2] + static_cast<std::uint64_t>(offset),
          static_cast<std::uint64_t>(stream)};
}

// One entry a replicate: the l2 error over all parameters, KL(truth || estimate), and the total
// variation. `tv` is empty if it is not wanted.
struct Errors {
  VectorOut l2, kl, tv;

  Index count() const { return l2.size(); }
  bool has_tv() const { return tv.size() > 0; }
};

}  // namespace gaussadvice
