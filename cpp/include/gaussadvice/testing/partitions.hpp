// Partitioning schemes (Definition 1.8): blocks of coordinates that cover a vector or a matrix.
#pragma once

#include <numeric>
#include <vector>

#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// Block j is members[offsets[j]], ..., members[offsets[j + 1] - 1].
struct Partition {
  Index dimension;
  std::vector<Index> offsets{0}, members{};

  Index blocks() const { return static_cast<Index>(offsets.size()) - 1; }
  Eigen::Map<const IndexVector> block(Index j) const {
    return {members.data() + offsets[j], offsets[j + 1] - offsets[j]};
  }
  void extend(Index begin, Index end) {
    for (Index i = begin; i < std::min(end, dimension); ++i) members.push_back(i);
  }
  void close_block() { offsets.push_back(static_cast<Index>(members.size())); }
};

// Covers each coordinate once; the last block may be short.
inline Partition contiguous_partition(Index dimension, Index block_size) {
  Partition partition{dimension};
  for (Index first = 0; first < dimension; first += block_size)
    partition.extend(first, first + block_size), partition.close_block();
  return partition;
}

// Covers every pair: groups of block_size / 2, and a block for each two groups.
inline Partition pair_cover(Index dimension, Index block_size) {
  if (block_size >= dimension) return contiguous_partition(dimension, dimension);
  Partition partition{dimension};
  const Index group = block_size / 2;
  for (Index a = 0; a < dimension; a += group)
    for (Index b = a + group; b < dimension; b += group)
      partition.extend(a, a + group), partition.extend(b, b + group), partition.close_block();
  return partition;
}

// Lemma 1.9: independent uniform subsets.
inline Partition random_partition(Index dimension, Index block_size, Index blocks,
                                  Generator& generator) {
  Partition partition{dimension};
  std::vector<Index> deck(dimension);
  std::iota(deck.begin(), deck.end(), 0);
  for (Index j = 0; j < blocks; ++j) {
    for (Index i = 0; i < block_size; ++i)
      std::swap(deck[i], deck[i + generator.below(dimension - i)]);
    std::sort(deck.begin(), deck.begin() + block_size);
    partition.members.insert(partition.members.end(), deck.begin(), deck.begin() + block_size);
    partition.close_block();
  }
  return partition;
}

// The least and the most blocks that hold any one cell of a tensor of the given order: a and b.
inline std::pair<Index, Index> coverage(const Partition& partition, int order) {
  std::vector<std::vector<Index>> holders(partition.dimension);
  for (Index j = 0; j < partition.blocks(); ++j)
    for (const Index i : partition.block(j)) holders[i].push_back(j);
  Index least = partition.blocks(), most = 0;
  // Fixing a cell's indices one at a time leaves the blocks that hold all of them so far.
  const auto descend = [&](const auto& self, const std::vector<Index>& shared, Index from,
                           int left) -> void {
    least = std::min(least, static_cast<Index>(shared.size()));
    if (left == 1) {
      IndexVector counts = IndexVector::Zero(partition.dimension);
      for (const Index j : shared)
        for (const Index i : partition.block(j)) ++counts[i];
      least = std::min(least, counts.minCoeff());
    }
    for (Index i = from; left > 1 && least > 0 && i < partition.dimension; ++i) {
      std::vector<Index> fewer;
      std::set_intersection(shared.begin(), shared.end(), holders[i].begin(), holders[i].end(),
                            std::back_inserter(fewer));
      self(self, fewer, i + 1, left - 1);
    }
  };
  for (Index i = 0; i < partition.dimension; ++i) {
    most = std::max(most, static_cast<Index>(holders[i].size()));
    descend(descend, holders[i], i + 1, order - 1);
  }
  return {least, most};
}

}  // namespace gaussadvice
