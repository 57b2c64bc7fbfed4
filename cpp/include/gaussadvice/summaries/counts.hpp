// Counts the ones in each column of binary rows, in the form that they are stored in.
#pragma once

#include <cstdint>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/rows.hpp"

namespace gaussadvice {

namespace detail {

// Tallies are single bytes, so that a vector register holds as many columns as it can. They are
// emptied before they can overflow.
inline constexpr Index kTallyRows = 248, kTallyColumns = 4096;

// Adds bit(value) down each column to counts[j * spacing]. Returns the OR of every fault(value).
template <class T, class Bit, class Fault>
std::uint8_t tally(const Rows<T>& rows, const Bit& bit, const Fault& fault, Index* counts, Index spacing) {
  std::uint8_t faults = 0;
  if (rows.column_stride != 1 || rows.dimension < 8) {
    for (Index j = 0; j < rows.dimension; ++j) {
      const T* column = rows.data + j * rows.column_stride;
      std::uint32_t sum = 0;
      if (rows.row_stride == 1)
        for (Index i = 0; i < rows.count; ++i) sum += bit(column[i]), faults |= fault(column[i]);
      else
        for (Index i = 0; i < rows.count; ++i) sum += bit(rows(i, j)), faults |= fault(rows(i, j));
      counts[j * spacing] += sum;
    }
    return faults;
  }
  for (Index first = 0; first < rows.dimension; first += kTallyColumns) {
    const Index width = std::min(kTallyColumns, rows.dimension - first);
    alignas(64) std::uint8_t sums[kTallyColumns];
    std::fill_n(sums, width, 0);
    for (Index i = 0; i < rows.count; ++i) {
      const T* row = rows.row(i) + first;
      for (Index j = 0; j < width; ++j) sums[j] += bit(row[j]), faults |= fault(row[j]);
    }
    for (Index j = 0; j < width; ++j) counts[(first + j) * spacing] += sums[j];
  }
  return faults;
}

// Sums count_slab(slab, counts) over slabs of rows, on threads. Returns whether none had a fault.
template <class T, class CountSlab>
bool count_slabs(const Rows<T>& rows, Eigen::Ref<IndexVector> counts, const CountSlab& count_slab) {
  const Index slab = rows.row_stride == 1 && rows.column_stride != 1 ? 1 << 16 : kTallyRows;
  const Index pieces = std::clamp<Index>(rows.count * rows.dimension * Index{sizeof(T)} >> 22, 1, 8);
  std::mutex merging;
  std::uint8_t faults = 0;
  counts.setZero();
  parallel_ranges(rows.count, ceil_div(rows.count, pieces), [&](Index begin, Index end) {
    IndexVector own = IndexVector::Zero(counts.size());
    std::uint8_t own_faults = 0;
    for (Index i = begin; i < end; i += slab)
      own_faults |= count_slab(rows.slice(i, std::min(end, i + slab)), own.data());
    const std::lock_guard lock(merging);
    counts += own, faults |= own_faults;
  });
  return faults == 0;
}

}  // namespace detail

// Returns false if some value is neither 0 nor 1. Needs at least one row.
template <class T>
bool count_ones(const Rows<T>& rows, Eigen::Ref<IndexVector> counts) {
  const auto bit = [](T x) -> std::uint8_t { return sizeof(T) == 1 ? static_cast<std::uint8_t>(x) : x == 1; };
  const auto fault = [](T x) -> std::uint8_t {
    if constexpr (sizeof(T) == 1) return x & 0xfe;
    else return (x != 0) & (x != 1);
  };
  return detail::count_slabs(rows, counts, [&](const Rows<T>& slab, Index* own) {
    return detail::tally(slab, bit, fault, own, 1);
  });
}

// Eight columns to a byte, the first in the highest bit; `counts` has eight entries for each byte.
inline void count_packed(const Rows<std::uint8_t>& bytes, Eigen::Ref<IndexVector> counts) {
  const auto no_fault = [](std::uint8_t) -> std::uint8_t { return 0; };
  detail::count_slabs(bytes, counts, [&](const Rows<std::uint8_t>& slab, Index* own) {
    for (int k = 0; k < 8; ++k) {
      const auto bit = [mask = static_cast<std::uint8_t>(128 >> k)](std::uint8_t x) -> std::uint8_t { return (x & mask) != 0; };
      detail::tally(slab, bit, no_fault, own + k, 8);
    }
    return std::uint8_t{0};
  });
}

// The stored entries of a sparse matrix, in any order. Returns false as count_ones does, and for a
// column out of range.
template <class Column, class T>
bool count_sparse(const Column* columns, const T* values, Index size, Eigen::Ref<IndexVector> counts) {
  counts.setZero();
  for (Index k = 0; k < size; ++k) {
    if (columns[k] < 0 || columns[k] >= counts.size() || (values[k] != 0 && values[k] != 1)) return false;
    counts[columns[k]] += values[k] == 1;
  }
  return true;
}

}  // namespace gaussadvice
