// Total variation between N(0, I) and N(shift, diag(exp(log_variance))), from
//   TV = (1 / pi) * integral over t > 0 of (1 - Re H(1/2 + i t)) / (1/4 + t^2),
// where H(s) is the integral of p^s q^(1 - s). H oscillates and, for small d, decays slowly, so
// panels double in length and Filon's rule integrates each panel's linear phase exactly.
#pragma once

#include <array>
#include <complex>

#include "gaussadvice/base/parallel.hpp"

namespace gaussadvice {

namespace detail {

inline constexpr int kNodes = 24;
using Nodes = std::array<double, kNodes>;

// Gauss-Legendre on [-1, 1], with the Legendre polynomials at its nodes.
struct LegendreRule {
  Nodes node, weight;
  std::array<Nodes, kNodes> polynomial;  // [node][degree]

  LegendreRule() {
    for (int i = 0; i < kNodes; ++i) {
      double x = -std::cos(kPi * (i + 0.75) / (kNodes + 0.5)), slope = 1;
      for (int newton = 0; newton < 6; ++newton) {
        double previous = 0, value = 1;
        for (int n = 0; n < kNodes; ++n) {
          polynomial[i][n] = value;
          previous = std::exchange(value, ((2 * n + 1) * x * value - n * previous) / (n + 1));
        }
        slope = kNodes * (x * value - previous) / (x * x - 1);
        x -= value / slope;
      }
      node[i] = x, weight[i] = 2 / ((1 - x * x) * slope * slope);
    }
  }

  // The integral of f(x) exp(i frequency x) from f at the nodes, for |frequency| >= kNodes / 2.
  std::complex<double> filon(const std::array<std::complex<double>, kNodes>& f,
                             double frequency) const {
    std::complex<double> total = 0, power = 1;
    double previous = std::cos(frequency) / frequency, bessel = std::sin(frequency) / frequency;
    for (int n = 0; n < kNodes; ++n, power *= std::complex<double>(0, 1)) {
      std::complex<double> coefficient = 0;
      for (int i = 0; i < kNodes; ++i) coefficient += weight[i] * polynomial[i][n] * f[i];
      total += (2.0 * n + 1) * bessel * power * coefficient;
      previous = std::exchange(bessel, (2 * n + 1) / frequency * bessel - previous);
    }
    return total;
  }
};

// log H(1/2 + i t).
class LogAffinity {
 public:
  LogAffinity(VectorIn log_variance, VectorIn shift)
      : skew_(2 * (log_variance.array() / 2).tanh()),
        pull_(shift.array().square() / (1 + log_variance.array().exp())),
        overlap_(-(2 * (log_variance.array() / 4).sinh().square()).log1p().sum() / 2),
        drift_((log_variance / 2).sum()) {}

  std::complex<double> operator()(double t) const {
    const auto u = t * skew_;
    const auto damped = (0.25 + t * t) * pull_ / (1 + u.square());
    double modulus = overlap_ - damped.sum(), phase = t * drift_ + (damped * u).sum();
    // The product of the 1 + i u, held as its excess over 1, needs one logarithm for many factors.
    // It is cashed in before its angle can wrap.
    double real = 0, imaginary = 0;
    for (Index j = 0; j < skew_.size(); ++j) {
      imaginary += u[j] * (1 + std::exchange(real, real - u[j] * imaginary));
      if (j + 1 < skew_.size() && std::abs(real) < 0.9 && std::abs(imaginary) < 2) continue;
      modulus -= std::log1p(real * (2 + real) + square(imaginary)) / 4;
      phase -= std::atan2(imaginary, 1 + real) / 2;
      real = imaginary = 0;
    }
    return {modulus, phase};
  }

 private:
  Eigen::ArrayXd skew_, pull_;
  double overlap_, drift_;
};

}  // namespace detail

inline double gaussian_total_variation(VectorIn log_variance, VectorIn shift,
                                       const Interrupt& interrupt = never_interrupt) {
  using namespace detail;
  if (log_variance.isZero(0)) return std::erf(shift.norm() / std::sqrt(8.0));
  static const LegendreRule rule;
  const LogAffinity log_affinity(log_variance, shift);
  if (!(log_affinity(0).real() > -40)) return 1;
  const auto mass_beyond = [](double t) { return 2 * std::atan2(0.5, t); };
  double total = 0, low = 0;
  for (double high = 0.5; high < 1e100; low = high, high *= 2) {
    const double middle = (low + high) / 2, half = (high - low) / 2;
    std::array<std::complex<double>, kNodes> logs, smooth;
    parallel_ranges(
        kNodes, shift.size() > 5000 ? 1 : kNodes,
        [&](Index begin, Index end) {
          for (Index i = begin; i < end; ++i) logs[i] = log_affinity(middle + half * rule.node[i]);
        },
        interrupt);
    const double frequency = (logs.back() - logs.front()).imag() / (2 * rule.node.back());
    double direct = 0;
    for (int i = 0; i < kNodes; ++i) {
      const double density = half / (0.25 + square(middle + half * rule.node[i]));
      const double modulus = logs[i].real(), phase = logs[i].imag();
      smooth[i] = std::polar(density * std::exp(modulus), phase - frequency * rule.node[i]);
      // 1 - Re H, in a form that keeps its relative accuracy when TV is tiny.
      direct += rule.weight[i] * density *
                (2 * square(std::sin(phase / 2)) - std::expm1(modulus) * std::cos(phase));
    }
    total += std::abs(frequency) < kNodes / 2
                 ? direct
                 : mass_beyond(low) - mass_beyond(high) - rule.filon(smooth, frequency).real();
    // |H| decreases, so this bounds all that the rest of it can contribute.
    if (std::exp(logs.back().real()) / high < 1e-11 * total) break;
  }
  return std::clamp((total + mass_beyond(low == 0 ? 0.5 : 2 * low)) / kPi, 0.0, 1.0);
}

}  // namespace gaussadvice
