// One vector register of doubles, as wide as the instruction set being compiled for.
#pragma once

#include <cstdint>
#include <cstring>

#include "gaussadvice/base/types.hpp"

namespace gaussadvice::simd {

#if defined(__AVX512F__)
inline constexpr int kLanes = 8;
#elif defined(__AVX__)
inline constexpr int kLanes = 4;
#else
inline constexpr int kLanes = 2;
#endif

using Pack = double __attribute__((vector_size(8 * kLanes)));
using Words = std::uint64_t __attribute__((vector_size(8 * kLanes)));

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

template <class T = Pack>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

// The hardware's own prefetcher stops at each page boundary.
inline void prefetch_ahead(const void* from) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(from) + 4096));
}

inline Pack broadcast(double x) { return x - Pack{}; }

inline Pack abs(Pack x) { return bit_cast<Pack>(bit_cast<Words>(x) & (~std::uint64_t{0} >> 1)); }

inline double sum(Pack x) {
  double total = 0;
  for (int lane = 0; lane < kLanes; ++lane) total += x[lane];
  return total;
}

}  // namespace gaussadvice::simd
