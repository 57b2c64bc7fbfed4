// Rows of independent bits.
#pragma once

#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// Fills `count` contiguous rows, in which column j is true with probability p[j], to within 2^-63.
inline void fill_bits(const Key& key, VectorIn p, bool* out, Index count) {
  constexpr Index kWords = 512, kBitsPerTask = Index{1} << 20;
  const Index d = p.size();
  const Index grain = 1 + kBitsPerTask / d;
  // The thresholds run on past the row's end, so a batch can start at any column.
  std::vector<std::uint64_t> thresholds(d + kWords);
  for (Index j = 0; j < d + kWords; ++j)
    thresholds[j] = static_cast<std::uint64_t>(p[j % d] * 0x1p63);
  parallel_ranges(count, grain, [&](Index begin, Index end) {
    Generator generator(key, static_cast<std::uint64_t>(begin));
    for (Index at = begin * d; at < end * d; at += kWords) {
      const int size = static_cast<int>(std::min(kWords, end * d - at));
      alignas(64) std::uint64_t words[kWords];
      generator.words(words, size);
      const std::uint64_t* below = &thresholds[at % d];
      bool* bits = out + at;
      for (int k = 0; k < size; ++k) bits[k] = (words[k] >> 1) < below[k];
    }
  });
}

}  // namespace gaussadvice
