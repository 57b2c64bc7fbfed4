// Partitioning schemes (Definition 1.8): blocks of coordinates that cover a vector or a matrix.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// Block j is members[offsets[j]], ..., members[offsets[j + 1] - 1], in increasing order.
struct Partition {
  using Coordinate = std::int32_t;  // A scheme can have a hundred million members.
  using Block = Eigen::Map<const Eigen::Matrix<Coordinate, Eigen::Dynamic, 1>>;

  Index dimension;
  std::vector<Index> offsets{0};
  std::vector<Coordinate> members{};

  Index blocks() const { return static_cast<Index>(offsets.size()) - 1; }
  Block block(Index j) const { return {members.data() + offsets[j], offsets[j + 1] - offsets[j]}; }

  void reserve(Index block_count, Index member_count) {
    offsets.reserve(block_count + 1);
    members.reserve(member_count);
  }

  // Adds the coordinates from `begin` up to `end`, or up to the dimension, to the open block.
  void extend(Index begin, Index end) {
    for (Index i = begin; i < std::min(end, dimension); ++i)
      members.push_back(static_cast<Coordinate>(i));
  }

  void close_block() { offsets.push_back(static_cast<Index>(members.size())); }
};

// Covers each coordinate once; the last block may be short.
inline Partition contiguous_partition(Index dimension, Index block_size) {
  Partition partition{dimension};
  partition.reserve(ceil_div(dimension, block_size), dimension);
  for (Index first = 0; first < dimension; first += block_size) {
    partition.extend(first, first + block_size);
    partition.close_block();
  }
  return partition;
}

// Covers every pair: groups of block_size / 2, and a block for each two groups.
inline Partition pair_cover(Index dimension, Index block_size) {
  if (block_size >= dimension) return contiguous_partition(dimension, dimension);
  const Index group_size = block_size / 2;
  const Index groups = ceil_div(dimension, group_size);
  Partition partition{dimension};
  partition.reserve(groups * (groups - 1) / 2, (groups - 1) * dimension);
  for (Index first = 0; first < dimension; first += group_size) {
    for (Index second = first + group_size; second < dimension; second += group_size) {
      partition.extend(first, first + group_size);
      partition.extend(second, second + group_size);
      partition.close_block();
    }
  }
  return partition;
}

namespace detail {
inline constexpr Index kBlocksBetweenInterrupts = 1024;
}

// Lemma 1.9: independent uniform subsets, each by a partial shuffle of all the coordinates.
inline Partition random_partition(Index dimension, Index block_size, Index blocks,
                                  Generator& generator,
                                  const Interrupt& interrupt = never_interrupt) {
  Partition partition{dimension};
  partition.reserve(blocks, blocks * block_size);
  std::vector<Partition::Coordinate> deck(dimension);
  std::iota(deck.begin(), deck.end(), 0);
  for (Index j = 0; j < blocks; ++j) {
    for (Index i = 0; i < block_size; ++i)
      std::swap(deck[i], deck[i + generator.below(dimension - i)]);
    std::sort(deck.begin(), deck.begin() + block_size);
    partition.members.insert(partition.members.end(), deck.begin(), deck.begin() + block_size);
    partition.close_block();
    if (j % detail::kBlocksBetweenInterrupts == 0) interrupt();
  }
  return partition;
}

namespace detail {

// The least number of blocks that hold any one pair of coordinates. The d by d table of counts is
// filled a band of rows at a time, so that memory does not grow as d^2.
inline Index least_pair_coverage(const Partition& partition, const Interrupt& interrupt) {
  using Counts = Eigen::Matrix<std::int32_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  constexpr Index kCellsInBand = Index{1} << 22;
  const Index d = partition.dimension;
  const Index band = ceil_div(kCellsInBand, d);
  Index least = partition.blocks();
  for (Index first = 0; first < d && least > 0; first += band) {
    const Index end = std::min(first + band, d);
    Counts counts = Counts::Zero(end - first, d);
    for (Index j = 0; j < partition.blocks(); ++j) {
      const Partition::Block block = partition.block(j);
      for (Index a = 0; a < block.size() && block[a] < end; ++a) {
        if (block[a] < first) continue;
        for (Index b = a; b < block.size(); ++b) ++counts(block[a] - first, block[b]);
      }
      if (j % kBlocksBetweenInterrupts == 0) interrupt();
    }
    for (Index i = first; i < end; ++i)
      least = std::min<Index>(least, counts.row(i - first).tail(d - i).minCoeff());
  }
  return least;
}

// The blocks that hold a coordinate, each cut down to its later ones, which are renumbered from 0.
inline Partition blocks_beyond(const Partition& partition, Partition::Coordinate coordinate) {
  const Partition::Coordinate next = coordinate + 1;
  Partition rest{partition.dimension - next};
  for (Index j = 0; j < partition.blocks(); ++j) {
    const Partition::Block block = partition.block(j);
    if (!std::binary_search(block.begin(), block.end(), coordinate)) continue;
    for (const Partition::Coordinate member : block)
      if (member >= next) rest.members.push_back(member - next);
    rest.close_block();
  }
  return rest;
}

// The least number of blocks that hold any `order` distinct coordinates, for 2 <= order <= d.
// Fixing the lowest of them leaves the same question, one order down.
inline Index least_coverage(const Partition& partition, Index order, const Interrupt& interrupt) {
  if (order == 2) return least_pair_coverage(partition, interrupt);
  Index least = partition.blocks();
  for (Partition::Coordinate lowest = 0; lowest + order <= partition.dimension && least > 0;
       ++lowest) {
    const Partition rest = blocks_beyond(partition, lowest);
    least = std::min(least, least_coverage(rest, order - 1, interrupt));
  }
  return least;
}

}  // namespace detail

// The least and the most blocks that hold any one cell of a tensor of the given order: the
// definition's a and b. The most is reached on the diagonal, and the least away from it.
inline std::pair<Index, Index> coverage(const Partition& partition, Index order,
                                        const Interrupt& interrupt = never_interrupt) {
  IndexVector holders = IndexVector::Zero(partition.dimension);
  for (const Index member : partition.members) ++holders[member];
  const Index distinct = std::min(order, partition.dimension);
  const Index least =
      distinct == 1 ? holders.minCoeff() : detail::least_coverage(partition, distinct, interrupt);
  return {least, holders.maxCoeff()};
}

}  // namespace gaussadvice
