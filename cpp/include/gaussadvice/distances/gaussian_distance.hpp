// Total variation between N(0, I) and N(shift, I + C). With w = 1/2 - i t and A = I + w C,
//   log H(1/2 + i t) = (w log det(I + C) - log det A - (1/4 + t^2) shift' A^-1 shift) / 2,
// which costs O(d) if C is diagonal or tridiagonal. affinity_integral.hpp does the rest.
#pragma once

#include <Eigen/Eigenvalues>

#include "gaussadvice/distances/affinity_integral.hpp"

namespace gaussadvice {

namespace detail {

// The logarithm of a product of complex factors with positive real parts, from one logarithm for
// many factors. The product is held as its excess over 1, so that a small logarithm is accurate.
class LogProduct {
 public:
  // Multiplies by 1 + excess.
  void multiply(const simd::ComplexPack& excess) {
    const simd::ComplexPack both = excess_ * excess;
    const simd::ComplexPack next{excess_.real + excess.real + both.real,
                                 excess_.imaginary + excess.imaginary + both.imaginary};
    // A factor turns the product by less than a right angle, so no crossing of the cut is missed.
    const simd::Pack crossing = sign_of(excess_.imaginary) - sign_of(next.imaginary);
    log_.imaginary += next.real < -1 ? kPi * crossing : simd::Pack{};
    excess_ = next;
  }

  // Takes the logarithm of the factors so far. Call it before their product can overflow.
  const simd::ComplexPack& settle() {
    const auto [real, imaginary] = excess_;
    log_.real += simd::log1p(real * (2 + real) + imaginary * imaginary) / 2;
    log_.imaginary += simd::atan2(imaginary, 1 + real);
    excess_ = {};
    return log_;
  }

 private:
  static simd::Pack sign_of(simd::Pack x) {
    return x < 0 ? simd::broadcast(-1) : simd::broadcast(1);
  }

  simd::ComplexPack excess_, log_;
};

using LogProducts = std::array<LogProduct, kNodePacks>;

// For a diagonal C. Each factor of det A is written as (1 + c / 2) (1 - i t skew).
class DiagonalAffinity {
 public:
  explicit DiagonalAffinity(VectorIn log_variance)
      : skew_(2 * (log_variance.array() / 2).tanh()),
        softness_(1 / (1 + log_variance.array().exp())),
        overlap_(-(2 * (log_variance.array() / 4).sinh().square()).log1p().sum() / 2),
        drift_((log_variance / 2).sum()) {}

  double total_variation(VectorIn shift, const Interrupt& interrupt = never_interrupt) const {
    return total_variation_from([&](const NodeValues& t) { return at(t, shift); }, interrupt);
  }

 private:
  LogAffinities at(const NodeValues& t, VectorIn shift) const {
    constexpr double kLargestProduct = 1e40;
    LogProducts products;
    NodeValues damped, twisted;
    double growth = 1;  // Bounds the modulus of what is not yet settled.
    for (Index j = 0; j < skew_.size(); ++j) {
      const double pull = square(shift[j]) * softness_[j];
      for (int k = 0; k < kNodePacks; ++k) {
        const simd::Pack u = t.packs[k] * skew_[j];
        const simd::Pack term = pull / (1 + u * u);
        damped.packs[k] += term;
        twisted.packs[k] += term * u;
        products[k].multiply({simd::Pack{}, u});
      }
      growth *= 1 + std::abs(t.at(kNodes - 1) * skew_[j]);
      if (growth < kLargestProduct) continue;
      for (LogProduct& product : products) product.settle();
      growth = 1;
    }
    LogAffinities logs;
    for (int k = 0; k < kNodePacks; ++k) {
      const simd::ComplexPack log = products[k].settle();
      const simd::Pack spread = 0.25 + t.packs[k] * t.packs[k];
      logs.modulus.packs[k] = overlap_ - spread * damped.packs[k] - log.real / 2;
      logs.phase.packs[k] = t.packs[k] * drift_ + spread * twisted.packs[k] - log.imaginary / 2;
    }
    return logs;
  }

  Eigen::ArrayXd skew_, softness_;
  double overlap_, drift_;
};

}  // namespace detail

// Between Gaussians with one covariance, whose means are this many deviations apart.
inline double shift_total_variation(double distance) { return std::erf(distance / std::sqrt(8.0)); }

// Between N(0, I) and N(shift, diag(exp(log_variance))).
inline double gaussian_total_variation(VectorIn log_variance, VectorIn shift,
                                       const Interrupt& interrupt = never_interrupt) {
  if (log_variance.isZero(0)) return shift_total_variation(shift.norm());
  return detail::DiagonalAffinity(log_variance).total_variation(shift, interrupt);
}

// Between N(0, I) and N(shift, covariance), without the covariance's eigenvalues. Reflections make
// it tridiagonal, with the shift along the first axis.
class DenseTotalVariation {
 public:
  explicit DenseTotalVariation(Index dimension)
      : bordered_(Eigen::MatrixXd::Zero(dimension + 1, dimension + 1)), reduction_(dimension + 1) {}

  // Reads the lower triangle. The caller knows the covariance's log determinant.
  double operator()(VectorIn shift, MatrixIn covariance, double log_determinant) {
    const Index d = shift.size();
    bordered_.col(0).tail(d) = shift;
    bordered_.bottomRightCorner(d, d) = covariance;
    bordered_.diagonal().tail(d).array() -= 1;
    reduction_.compute(bordered_);
    const auto log_affinity = [&](const detail::NodeValues& t) { return at(t, log_determinant); };
    return detail::total_variation_from(log_affinity, never_interrupt);
  }

 private:
  // Eliminates from the last row up. Each pivot of A has a positive real part, as A's Hermitian
  // part I + C / 2 is definite, and the last pivot is the reciprocal of A^-1's first entry.
  detail::LogAffinities at(const detail::NodeValues& t, double log_determinant) const {
    using namespace detail;
    using simd::ComplexPack;
    // Pivots may be as small as 1/2, and a product far below 1 would lose its accuracy.
    constexpr double kLargestProduct = 1e40, kSmallestProduct = 1e-2;
    const auto diagonal = reduction_.diagonal();
    const auto beside = reduction_.subDiagonal();
    const Index d = beside.size();
    const double frequency = t.at(kNodes - 1);
    LogProducts products;
    std::array<ComplexPack, kNodePacks> inverses;
    double growth = 1, shrinkage = 1, real_pivot = 1;
    for (Index j = d; j > 0; --j) {
      const double coupling = j < d ? square(beside[j]) : 0;
      for (int k = 0; k < kNodePacks; ++k) {
        const ComplexPack w{simd::broadcast(0.5), -t.packs[k]};
        const ComplexPack below = w * inverses[k];
        const ComplexPack excess =
            w * ComplexPack{diagonal[j] - coupling * below.real, -coupling * below.imaginary};
        products[k].multiply(excess);
        const ComplexPack conjugate{1 + excess.real, -excess.imaginary};
        const simd::Pack scale = 1 / conjugate.norm();
        inverses[k] = {conjugate.real * scale, conjugate.imaginary * scale};
      }
      // The pivot at t = 0 bounds the modulus of the others from below.
      real_pivot = 1 + diagonal[j] / 2 - coupling / (4 * real_pivot);
      shrinkage *= std::min(real_pivot, 1.0);
      growth *= 1 + (1 + frequency) * std::abs(diagonal[j]) + 2 * square(1 + frequency) * coupling;
      if (growth < kLargestProduct && shrinkage > kSmallestProduct) continue;
      for (LogProduct& product : products) product.settle();
      growth = shrinkage = 1;
    }
    LogAffinities logs;
    for (int k = 0; k < kNodePacks; ++k) {
      const ComplexPack log = products[k].settle();
      const simd::Pack pull = (0.25 + t.packs[k] * t.packs[k]) * square(beside[0]);
      logs.modulus.packs[k] = (log_determinant / 2 - log.real - pull * inverses[k].real) / 2;
      logs.phase.packs[k] =
          (-t.packs[k] * log_determinant - log.imaginary - pull * inverses[k].imaginary) / 2;
    }
    return logs;
  }

  Eigen::MatrixXd bordered_;  // [0, shift'; shift, C]
  Eigen::Tridiagonalization<Eigen::MatrixXd> reduction_;
};

}  // namespace gaussadvice
