// Counts the ones in each column of binary rows, in the form that they are stored in.
#pragma once

#include <cstdint>
#include <type_traits>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/rows.hpp"
#include "gaussadvice/base/simd.hpp"

namespace gaussadvice {

namespace detail {

// The unsigned integer as wide as T, and a vector register of them.
template <class T, int Bytes = 16>
struct Lanes {
  using Word = std::conditional_t<
      sizeof(T) == 1, std::uint8_t,
      std::conditional_t<sizeof(T) == 2, std::uint16_t,
                         std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;
  typedef Word Register __attribute__((vector_size(Bytes)));
  static constexpr Index kCount = sizeof(Register) / sizeof(Word);
};

// Tallies are as narrow as the data, and are emptied before a byte can overflow.
inline constexpr Index kTallyRows = 255, kTallyRegisters = 256;

// Adds each column's ones to counts[j * spacing]. step(words, tally, faults) does the counting, for
// one word or a register of them. Returns whether it set any fault.
template <int Bytes = 8 * simd::kLanes, class T, class Step>
bool tally(const Rows<T>& rows, const Step& step, Index* counts, Index spacing) {
  if constexpr (Bytes > 16)
    if (rows.column_stride == 1 && rows.dimension < Lanes<T, Bytes>::kCount)
      return tally<16>(rows, step, counts, spacing);
  using Word = typename Lanes<T>::Word;
  using Register = typename Lanes<T, Bytes>::Register;
  constexpr Index kCount = Lanes<T, Bytes>::kCount, kSpan = kCount * kTallyRegisters;
  Register faults{};
  Word fault = 0;
  Index done = 0;
  for (; rows.column_stride == 1 && rows.dimension >= kCount && done < rows.dimension;
       done += kSpan) {
    // The last register of a row overlaps the one before it.
    const Index registers = std::min(ceil_div(rows.dimension - done, kCount), kTallyRegisters);
    const auto start = [&](Index r) {
      return std::min(done + r * kCount, rows.dimension - kCount);
    };
    Register sums[kTallyRegisters];
    std::fill_n(sums, registers, Register{});
    for (Index i = 0; i < rows.count; ++i)
      for (Index r = 0; r < registers; ++r) {
        simd::prefetch_ahead(rows.row(i) + start(r));
        step(simd::load<Register>(rows.row(i) + start(r)), sums[r], faults);
      }
    for (Index r = 0; r < registers; ++r)
      for (Index k = done + r * kCount - start(r); k < kCount; ++k)
        counts[(start(r) + k) * spacing] += sums[r][k];
  }
  for (Index j = done; j < rows.dimension; ++j) {
    const T* column = rows.data + j * rows.column_stride;
    Index i = 0, total = 0;
    while (rows.row_stride == 1 && i + kCount <= rows.count) {
      Register sums{};
      for (Index r = 0; r < kTallyRows && i + kCount <= rows.count; ++r, i += kCount)
        step(simd::load<Register>(column + i), sums, faults);
      for (Index k = 0; k < kCount; ++k) total += sums[k];
    }
    for (; i < rows.count; ++i) {
      Word one = 0;
      step(simd::load<Word>(column + i * rows.row_stride), one, fault);
      total += one;
    }
    counts[j * spacing] += total;
  }
  for (Index k = 0; k < kCount; ++k) fault |= faults[k];
  return fault;
}

// Sums count_slab(slab, counts) over slabs of rows, on threads. Returns whether none had a fault.
template <class T, class CountSlab>
bool count_slabs(const Rows<T>& rows, Eigen::Ref<IndexVector> counts, const CountSlab& count_slab) {
  const Index slab = rows.row_stride == 1 && rows.column_stride != 1 ? 1 << 16 : kTallyRows;
  const Index pieces =
      rows.count * rows.dimension * Index{sizeof(T)} >> 22 ? 2 * thread_count() : 1;
  std::mutex merging;
  bool faulty = false;
  counts.setZero();
  parallel_ranges(rows.count, ceil_div(rows.count, pieces), [&](Index begin, Index end) {
    IndexVector own = IndexVector::Zero(counts.size());
    bool own_fault = false;
    for (Index i = begin; i < end; i += slab)
      own_fault |= count_slab(rows.slice(i, std::min(end, i + slab)), own.data());
    const std::lock_guard lock(merging);
    counts += own, faulty |= own_fault;
  });
  return !faulty;
}

}  // namespace detail

// Returns false if some value is neither 0 nor 1. Needs at least one row.
template <class T>
bool count_ones(const Rows<T>& rows, Eigen::Ref<IndexVector> counts) {
  using Word = typename detail::Lanes<T>::Word;
  // Values are compared as bit patterns; a float's sign is ignored on zero.
  const auto step = [one = simd::bit_cast<Word>(T{1})](auto words, auto& tally, auto& faults) {
    constexpr Word kMagnitude = static_cast<Word>(~Word{0}) >> std::is_floating_point_v<T>;
    tally = words == one ? tally + 1 : tally;
    faults = words == one ? faults : faults | (words & kMagnitude);
  };
  return detail::count_slabs(rows, counts, [&](const Rows<T>& slab, Index* own) {
    return detail::tally(slab, step, own, 1);
  });
}

// Eight columns to a byte, the first in the highest bit; `counts` has eight entries for each byte.
inline void count_packed(const Rows<std::uint8_t>& bytes, Eigen::Ref<IndexVector> counts) {
  detail::count_slabs(bytes, counts, [](const Rows<std::uint8_t>& slab, Index* own) {
    for (int k = 0; k < 8; ++k) {
      const auto step = [mask = static_cast<std::uint8_t>(128 >> k)](auto words, auto& tally,
                                                                     auto&) {
        tally = (words & mask) != 0 ? tally + 1 : tally;
      };
      detail::tally(slab, step, own + k, 8);
    }
    return false;
  });
}

// The stored entries of a sparse matrix, in any order. Returns false as count_ones does, and for a
// column out of range.
template <class Column, class T>
bool count_sparse(const Column* columns, const T* values, Index size,
                  Eigen::Ref<IndexVector> counts) {
  counts.setZero();
  for (Index k = 0; k < size; ++k) {
    if (columns[k] < 0 || columns[k] >= counts.size() || (values[k] != 0 && values[k] != 1))
      return false;
    counts[columns[k]] += values[k] == 1;
  }
  return true;
}

// Each row's sum of the weights of its ones. A row's bytes are contiguous.
inline void weigh_ones(const Rows<std::uint8_t>& rows, VectorIn weights, VectorOut out) {
  using namespace simd;
  Words own_byte;
  for (int lane = 0; lane < kLanes; ++lane) {
    std::uint8_t bytes[8] = {};
    bytes[lane] = 0xff, own_byte[lane] = load<std::uint64_t>(bytes);
  }
  parallel_ranges(rows.count, 1 + (Index{1} << 21) / rows.dimension, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const std::uint8_t* bits = rows.row(i);
      Pack sums[4] = {};
      Index j = 0;
      while (j + 3 * kLanes + 8 <= rows.dimension) {
        for (Pack& total : sums) {
          total = (own_byte & load<std::uint64_t>(bits + j)) != 0 ? total + load(weights.data() + j)
                                                                  : total;
          j += kLanes;
        }
      }
      double total = sum(sums[0] + sums[1] + sums[2] + sums[3]);
      for (; j < rows.dimension; ++j) total += std::min<int>(bits[j], 1) * weights[j];
      out[i] = total;
    }
  });
}

}  // namespace gaussadvice
