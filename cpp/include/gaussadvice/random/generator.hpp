// Keyed random streams: eight interleaved xoshiro256++ generators (Blackman and Vigna), stepped
// together in vector registers, and Marsaglia and Tsang's ziggurat and gamma methods.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "gaussadvice/base/parallel.hpp"
#include "gaussadvice/base/simd.hpp"

namespace gaussadvice {

// Different keys give independent streams. A study uses (seed, scenario, replicate, purpose).
using Key = std::array<std::uint64_t, 4>;

namespace detail {

// Layers of equal area under exp(-x^2 / 2); layer i is edge[i] wide. Layer 0 includes the tail.
struct Ziggurat {
  static constexpr int kLayers = 1024;
  static constexpr double kTail = 4.0388498461095045;  // Makes the layers close at the peak.
  double edge[kLayers + 1], height[kLayers + 1];

  Ziggurat() {
    const double base = std::exp(-square(kTail) / 2);
    const double area = kTail * base + std::sqrt(kPi / 2) * std::erfc(kTail / std::sqrt(2.0));
    edge[0] = area / base;
    height[0] = 0;
    edge[1] = kTail;
    height[1] = base;
    for (int i = 2; i < kLayers; ++i) {
      height[i] = height[i - 1] + area / edge[i - 1];
      edge[i] = std::sqrt(-2 * std::log(height[i]));
    }
    edge[kLayers] = 0;
    height[kLayers] = 1;
  }
};

inline const Ziggurat kZiggurat;

}  // namespace detail

class Generator {
 public:
  explicit Generator(const Key& key, std::uint64_t substream = 0) {
    for (int i = 0; i < 4 * kStreams; ++i) state_[i] = kGoldenRatio * (i + 1u);
    for (const std::uint64_t part : {key[0], key[1], key[2], key[3], substream})
      for (std::uint64_t& word : state_) word = split_mix(word + part);
  }

  std::uint64_t bits() {
    if (used_ == kBuffer) refill();
    return buffer_[used_++];
  }

  // Writes `count` words, rounded up to a multiple of 8.
  void words(std::uint64_t* out, int count) {
    using simd::Words;
    const auto rotate = [](Words x, int by) { return x << by | x >> (64 - by); };
    for (int lane = 0; lane < kStreams; lane += simd::kLanes) {
      Words s[4];
      for (int k = 0; k < 4; ++k) s[k] = simd::load<Words>(state_ + k * kStreams + lane);
      for (int i = 0; i < count; i += kStreams) {
        simd::store(out + i + lane, rotate(s[0] + s[3], 23) + s[0]);
        const Words shifted = s[1] << 17;
        s[2] ^= s[0];
        s[3] ^= s[1];
        s[1] ^= s[2];
        s[0] ^= s[3];
        s[2] ^= shifted;
        s[3] = rotate(s[3], 45);
      }
      for (int k = 0; k < 4; ++k) simd::store(state_ + k * kStreams + lane, s[k]);
    }
  }

  // In (0, 1).
  double uniform() { return uniform_of(bits()); }

  void uniforms(double* out, Index count) {
    for (Index first = 0; first < count; first += kBatch) {
      const int size = static_cast<int>(std::min<Index>(kBatch, count - first));
      alignas(64) std::uint64_t drawn[kBatch];
      words(drawn, size);
      for (int i = 0; i < size; ++i) out[first + i] = uniform_of(drawn[i]);
    }
  }

  // In [0, bound), with a bias below bound / 2^52.
  Index below(Index bound) { return static_cast<Index>(uniform() * static_cast<double>(bound)); }

  double normal() {
    const std::uint64_t word = bits();
    const double x = propose(word);
    return is_inside(word, x) ? x : resolve(word, x);
  }

  // Proposes a whole batch without branching, then revisits the 0.4% that need a second look.
  void normals(double* out, Index count) {
    for (Index first = 0; first < count; first += kBatch) {
      const int size = static_cast<int>(std::min<Index>(kBatch, count - first));
      alignas(64) std::uint64_t drawn[kBatch];
      words(drawn, size);
      int doubtful[kBatch], doubts = 0;
      double* batch = out + first;
#pragma GCC unroll 4
      for (int i = 0; i < size; ++i) {
        batch[i] = propose(drawn[i]);
        doubtful[doubts] = i;
        doubts += !is_inside(drawn[i], batch[i]);
      }
      for (int k = 0; k < doubts; ++k)
        batch[doubtful[k]] = resolve(drawn[doubtful[k]], batch[doubtful[k]]);
    }
  }

  // For any real degrees >= 1.
  double chi_square(double degrees) {
    if (degrees < 2) {
      const double boosted = chi_square(degrees + 2);
      return boosted * std::pow(uniform(), 2 / degrees);
    }
    constexpr double kSqueeze = 0.0331;  // Accepts most proposals without a logarithm.
    const double shape = degrees / 2 - 1.0 / 3;
    const double scale = 1 / std::sqrt(9 * shape);
    while (true) {
      const double x = normal(), y = scale * x;
      if (y <= -1) continue;
      const double u = uniform();
      const double excess = y * (3 + y * (3 + y));  // (1 + y)^3 - 1
      if (u < 1 - kSqueeze * square(x * x) ||
          std::log(u) < x * x / 2 + shape * (3 * std::log1p(y) - excess))
        return 2 * shape * (1 + excess);
    }
  }

 private:
  static constexpr int kStreams = 8, kBuffer = 32, kBatch = 512;
  static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;  // Its fraction, in 64 bits.
  using Table = detail::Ziggurat;

  // The finaliser of SplitMix64, which spreads every bit of a key over the whole word.
  static std::uint64_t split_mix(std::uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  void refill() {
    words(buffer_, kBuffer);
    used_ = 0;
  }

  // The high 52 bits of a word, as the mantissa of `power`: a number from `power` to twice that.
  static double with_mantissa(double power, std::uint64_t word) {
    return simd::bit_cast<double>(simd::bit_cast<std::uint64_t>(power) | word >> 12);
  }

  static double uniform_of(std::uint64_t word) { return with_mantissa(1, word) - (1 - 0x1p-53); }

  // The low bits choose the layer; the high 52 give a signed position in it.
  static int layer_of(std::uint64_t word) { return static_cast<int>(word % Table::kLayers); }
  static double propose(std::uint64_t word) {
    const double position = with_mantissa(2, word) - 3;
    return position * detail::kZiggurat.edge[layer_of(word)];
  }
  static bool is_inside(std::uint64_t word, double x) {
    return std::abs(x) < detail::kZiggurat.edge[layer_of(word) + 1];
  }

  __attribute__((noinline)) double resolve(std::uint64_t word, double x) {
    const int layer = layer_of(word);
    if (layer > 0) {
      const double* height = detail::kZiggurat.height + layer;
      const double y = height[0] + uniform() * (height[1] - height[0]);
      return y < std::exp(-x * x / 2) ? x : normal();
    }
    while (true) {
      const double beyond = -std::log(uniform()) / Table::kTail;
      if (-2 * std::log(uniform()) > square(beyond)) return std::copysign(Table::kTail + beyond, x);
    }
  }

  alignas(64) std::uint64_t state_[4 * kStreams], buffer_[kBuffer];
  int used_ = kBuffer;
};

// Standard normals, on threads when there are many.
inline void fill_normals(const Key& key, double* out, Index count) {
  constexpr Index kGrain = Index{1} << 17;
  parallel_ranges(count, kGrain, [&](Index begin, Index end) {
    Generator(key, static_cast<std::uint64_t>(begin / kGrain)).normals(out + begin, end - begin);
  });
}

}  // namespace gaussadvice
