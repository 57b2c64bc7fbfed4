// Counts the ones in each column of binary rows, in the form that they are stored in.
#pragma once

#include <cstdint>
#include <limits>
#include <mutex>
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

inline constexpr int kNarrowestRegister = 16, kBitsInAByte = 8;

// The tallies below add each column's ones to counts[j * spacing]. step(words, tally, faults) does
// the counting, for one word or a register of them. They return whether it set any fault.

template <class Register>
bool is_any_set(const Register& words) {
  bool found = false;
  for (std::size_t k = 0; k < sizeof(words) / sizeof(words[0]); ++k) found |= words[k] != 0;
  return found;
}

// For up to kTallyRows contiguous rows that are at least one register long.
template <int Bytes, class T, class Step>
bool tally_along_rows(const Rows<T>& rows, const Step& step, Index* counts, Index spacing) {
  using Register = typename Lanes<T, Bytes>::Register;
  constexpr Index kCount = Lanes<T, Bytes>::kCount;
  Register faults{};
  for (Index done = 0; done < rows.dimension; done += kCount * kTallyRegisters) {
    const Index registers = std::min(ceil_div(rows.dimension - done, kCount), kTallyRegisters);
    // The last register of a row overlaps the one before it.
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
    for (Index r = 0; r < registers; ++r) {
      const Index overlap = done + r * kCount - start(r);
      for (Index k = overlap; k < kCount; ++k) counts[(start(r) + k) * spacing] += sums[r][k];
    }
  }
  return is_any_set(faults);
}

// For any layout. It uses registers if the columns are contiguous.
template <int Bytes, class T, class Step>
bool tally_down_columns(const Rows<T>& rows, const Step& step, Index* counts, Index spacing) {
  using Word = typename Lanes<T>::Word;
  using Register = typename Lanes<T, Bytes>::Register;
  constexpr Index kCount = Lanes<T, Bytes>::kCount;
  Register faults{};
  Word fault = 0;
  for (Index j = 0; j < rows.dimension; ++j) {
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
  return fault != 0 || is_any_set(faults);
}

template <class T, class Step>
bool tally(const Rows<T>& rows, const Step& step, Index* counts, Index spacing) {
  constexpr int kWidest = sizeof(simd::Pack);
  const Index contiguous_bytes = rows.column_stride == 1 ? rows.dimension * Index{sizeof(T)} : 0;
  if (contiguous_bytes >= kWidest) return tally_along_rows<kWidest>(rows, step, counts, spacing);
  if (contiguous_bytes >= kNarrowestRegister)
    return tally_along_rows<kNarrowestRegister>(rows, step, counts, spacing);
  return tally_down_columns<kWidest>(rows, step, counts, spacing);
}

// Sums count_slab(slab, counts) over slabs of rows, on threads. Returns whether none had a fault.
template <class T, class CountSlab>
bool count_slabs(const Rows<T>& rows, Eigen::Ref<IndexVector> counts, const CountSlab& count_slab) {
  constexpr Index kColumnMajorSlab = 1 << 16, kBytesForThreads = 1 << 22;
  const bool is_column_major = rows.row_stride == 1 && rows.column_stride != 1;
  const Index slab = is_column_major ? kColumnMajorSlab : kTallyRows;
  const Index bytes = rows.count * rows.dimension * Index{sizeof(T)};
  const Index pieces = bytes >= kBytesForThreads ? 2 * thread_count() : 1;
  std::mutex merging;
  bool faulty = false;
  counts.setZero();
  parallel_ranges(rows.count, ceil_div(rows.count, pieces), [&](Index begin, Index end) {
    IndexVector own = IndexVector::Zero(counts.size());
    bool own_fault = false;
    for (Index i = begin; i < end; i += slab)
      own_fault |= count_slab(rows.slice(i, std::min(end, i + slab)), own.data());
    const std::lock_guard lock(merging);
    counts += own;
    faulty |= own_fault;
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
    constexpr int kSignBits = std::is_floating_point_v<T> ? 1 : 0;
    constexpr Word kMagnitude = std::numeric_limits<Word>::max() >> kSignBits;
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
    for (int k = 0; k < detail::kBitsInAByte; ++k) {
      const auto mask = static_cast<std::uint8_t>(0x80 >> k);
      const auto step = [mask](auto words, auto& tally, auto& /*faults*/) {
        tally = (words & mask) != 0 ? tally + 1 : tally;
      };
      detail::tally(slab, step, own + k, detail::kBitsInAByte);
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
  constexpr Index kEntriesForAThread = 1 << 21, kChains = 4, kWordBytes = sizeof(std::uint64_t);
  // Every lane sees the same word of the row, and keeps its own byte of it.
  Words own_byte;
  for (int lane = 0; lane < kLanes; ++lane) {
    std::uint8_t bytes[kWordBytes] = {};
    bytes[lane] = 0xff;
    own_byte[lane] = load<std::uint64_t>(bytes);
  }
  parallel_ranges(rows.count, 1 + kEntriesForAThread / rows.dimension, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const std::uint8_t* bits = rows.row(i);
      Pack sums[kChains] = {};
      Index j = 0;
      while (j + (kChains - 1) * kLanes + kWordBytes <= rows.dimension) {
        for (Pack& total : sums) {
          const auto is_one = (own_byte & load<std::uint64_t>(bits + j)) != 0;
          total = is_one ? total + load(weights.data() + j) : total;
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
