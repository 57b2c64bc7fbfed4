// Elementary functions of whole vector registers, each good to a few units in the last place.
// Eigen 3.4 computes most of these one double at a time, and cannot fuse any into a loop of ours.
#pragma once

#include <array>

#include "gaussadvice/base/simd.hpp"

namespace gaussadvice::simd {

namespace detail {

// Adding this leaves the nearest whole number in the low bits of a double.
inline constexpr double kRounder = 0x1.8p52;
inline constexpr int kMantissaBits = 52;
// log 2, in two parts. The first times any exponent is exact.
inline constexpr double kLog2High = 0x1.62e42feep-1, kLog2Low = 0x1.a39ef35793c76p-33;

// 1 / first!, sign / (first + stride)!, sign^2 / (first + 2 stride)!, ...
template <int Terms>
constexpr std::array<double, Terms> inverse_factorials(int first, int stride, double sign) {
  std::array<double, Terms> terms{};
  double term = 1;
  int reached = 0;
  for (int k = 0; k < Terms; ++k) {
    while (reached < first + k * stride) term /= ++reached;
    terms[k] = term;
    term *= sign;
  }
  return terms;
}

// 1, 1 / 3, 1 / 5, ...: atanh(x) / x as a series in x^2, and atan(x) / x as one in -x^2.
template <int Terms>
constexpr std::array<double, Terms> inverse_odds() {
  std::array<double, Terms> terms{};
  for (int k = 0; k < Terms; ++k) terms[k] = 1.0 / (2 * k + 1);
  return terms;
}

// Horner's rule, with the even and the odd terms apart so that the two can overlap.
template <std::size_t Terms>
Pack polynomial(const std::array<double, Terms>& terms, Pack x) {
  static_assert(Terms % 2 == 0);
  const Pack squared = x * x;
  Pack even = broadcast(terms[Terms - 2]);
  Pack odd = broadcast(terms[Terms - 1]);
#pragma GCC unroll 10
  for (std::size_t k = Terms - 2; k > 0; k -= 2) {
    even = even * squared + terms[k - 2];
    odd = odd * squared + terms[k - 1];
  }
  return even + odd * x;
}

}  // namespace detail

inline Pack larger(Pack a, Pack b) { return a > b ? a : b; }
inline Pack smaller(Pack a, Pack b) { return a < b ? a : b; }

// exp(x) = scale (1 + excess), with the scale a power of two. For x below 700.
struct Exponential {
  Pack scale, excess;

  explicit Exponential(Pack x) {
    using namespace detail;
    constexpr auto kSeries = inverse_factorials<14>(1, 1, 1);
    x = larger(x, broadcast(-700));
    const Pack shifted = x * (1 / kLog2High) + kRounder;
    const Pack doublings = shifted - kRounder;
    const Pack rest = (x - doublings * kLog2High) - doublings * kLog2Low;
    const Words exponent = bit_cast<Words>(shifted) << kMantissaBits;
    scale = bit_cast<Pack>(exponent + bit_cast<Words>(broadcast(1)));
    excess = rest * polynomial(kSeries, rest);
  }
};

inline Pack exp(Pack x) {
  const auto [scale, excess] = Exponential(x);
  return scale * excess + scale;
}

// exp(x) - 1.
inline Pack expm1(Pack x) {
  const auto [scale, excess] = Exponential(x);
  return scale * excess + (scale - 1);
}

// log(1 + x), for finite x above -1.
inline Pack log1p(Pack x) {
  using namespace detail;
  constexpr auto kSeries = inverse_odds<10>();
  constexpr double kLeastMantissa = 0.7071067811865476;
  constexpr std::uint64_t kBias = 1023;
  // 1 + x = mantissa 2^doublings, with the mantissa within a factor of sqrt(2) of 1.
  const Words bits = bit_cast<Words>(1 + x);
  const Words lift = bit_cast<Words>(broadcast(1)) - bit_cast<Words>(broadcast(kLeastMantissa));
  const Words exponent = ((bits + lift) >> kMantissaBits) - kBias;
  const Pack mantissa = bit_cast<Pack>(bits - (exponent << kMantissaBits));
  const Pack doublings = bit_cast<Pack>(exponent + bit_cast<Words>(broadcast(kRounder))) - kRounder;
  const Pack excess = doublings == 0 ? x : mantissa - 1;
  const Pack s = excess / (2 + excess);
  return doublings * kLog2High + (2 * s * polynomial(kSeries, s * s) + doublings * kLog2Low);
}

// The angle of (x, y), which must not be the origin. It is negative exactly where y is.
inline Pack atan2(Pack y, Pack x) {
  using namespace detail;
  constexpr auto kSeries = inverse_odds<20>();
  constexpr double kTanEighth = 0.41421356237309503;  // tan(pi / 8)
  const Pack low = smaller(abs(x), abs(y));
  const Pack high = larger(abs(x), abs(y));
  const auto is_near_diagonal = low > kTanEighth * high;
  const Pack ratio = (is_near_diagonal ? low - high : low) / (is_near_diagonal ? low + high : high);
  Pack angle = ratio * polynomial(kSeries, -ratio * ratio);
  angle = is_near_diagonal ? angle + kPi / 4 : angle;
  angle = abs(y) > abs(x) ? kPi / 2 - angle : angle;
  angle = x < 0 ? kPi - angle : angle;
  return y < 0 ? -angle : angle;
}

struct ComplexPack {
  Pack real{}, imaginary{};

  ComplexPack operator*(const ComplexPack& other) const {
    return {real * other.real - imaginary * other.imaginary,
            real * other.imaginary + imaginary * other.real};
  }
  Pack norm() const { return real * real + imaginary * imaginary; }
};

// exp(i angle) - 1. A large angle is taken to have the rounding error of its size.
inline ComplexPack turn_less_one(Pack angle) {
  using namespace detail;
  constexpr auto kSine = inverse_factorials<12>(1, 2, -1);
  constexpr auto kCosine = inverse_factorials<12>(0, 2, -1);
  const Pack turns = angle * (0.5 / kPi);
  const Pack fraction = turns - ((turns + kRounder) - kRounder);
  const Pack half = kPi * smaller(larger(fraction, broadcast(-0.5)), broadcast(0.5));
  const Pack sine = half * polynomial(kSine, half * half);
  const Pack cosine = polynomial(kCosine, half * half);
  return {-2 * sine * sine, 2 * sine * cosine};
}

// exp(i angle).
inline ComplexPack turn(Pack angle) {
  const ComplexPack excess = turn_less_one(angle);
  return {1 + excess.real, excess.imaginary};
}

}  // namespace gaussadvice::simd
