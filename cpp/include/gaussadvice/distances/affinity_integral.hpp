// Total variation from the affinity H(s), the integral of p^s q^(1 - s):
//   TV = (1 / pi) * integral over t > 0 of (1 - Re H(1/2 + i t)) / (1/4 + t^2).
// For Gaussians H oscillates and, in few dimensions, decays slowly. So panels double in length, and
// Filon's rule integrates each panel's linear phase exactly.
#pragma once

#include <array>
#include <cmath>
#include <complex>

#include "gaussadvice/base/elementary.hpp"

namespace gaussadvice::detail {

inline constexpr int kNodes = 24;
inline constexpr int kNodePacks = kNodes / simd::kLanes;

// A value for each node of a panel.
struct NodeValues {
  std::array<simd::Pack, kNodePacks> packs{};

  double at(int node) const { return packs[node / simd::kLanes][node % simd::kLanes]; }
  void set(int node, double value) { packs[node / simd::kLanes][node % simd::kLanes] = value; }
};

// log H(1/2 + i t) = modulus + i phase. The phase is continuous in t.
struct LogAffinities {
  NodeValues modulus, phase;
};

// Gauss-Legendre on [-1, 1], with the Legendre polynomials at its nodes.
struct LegendreRule {
  NodeValues node, weight;
  std::array<std::array<double, kNodes>, kNodes> polynomial;  // [node][degree]

  LegendreRule() {
    constexpr int kNewtonSteps = 6;
    for (int i = 0; i < kNodes; ++i) {
      double x = -std::cos(kPi * (i + 0.75) / (kNodes + 0.5));
      double slope = 1;
      for (int step = 0; step < kNewtonSteps; ++step) {
        double previous = 0, value = 1;
        for (int n = 0; n < kNodes; ++n) {
          polynomial[i][n] = value;
          const double next = ((2 * n + 1) * x * value - n * previous) / (n + 1);
          previous = value;
          value = next;
        }
        slope = kNodes * (x * value - previous) / (x * x - 1);
        x -= value / slope;
      }
      node.set(i, x);
      weight.set(i, 2 / ((1 - x * x) * slope * slope));
    }
  }

  // The integral of f(x) exp(i frequency x) from f at the nodes, for |frequency| >= kNodes / 2.
  // That of the nth Legendre polynomial is 2 i^n times a spherical Bessel function.
  std::complex<double> filon(const std::array<std::complex<double>, kNodes>& f,
                             double frequency) const {
    std::complex<double> total = 0, power = 1;
    double previous = std::cos(frequency) / frequency;
    double bessel = std::sin(frequency) / frequency;
    for (int n = 0; n < kNodes; ++n) {
      std::complex<double> coefficient = 0;
      for (int i = 0; i < kNodes; ++i) coefficient += weight.at(i) * polynomial[i][n] * f[i];
      total += (2.0 * n + 1) * bessel * power * coefficient;
      const double next = (2 * n + 1) / frequency * bessel - previous;
      previous = bessel;
      bessel = next;
      power *= std::complex<double>(0, 1);
    }
    return total;
  }
};

// The integral of 1 / (1/4 + t^2) from t on.
inline double mass_beyond(double t) { return 2 * std::atan2(0.5, t); }

// One panel's part of the integral, by Gauss's rule.
inline double smooth_panel(const LegendreRule& rule, const NodeValues& density,
                           const LogAffinities& logs) {
  simd::Pack total{};
  for (int k = 0; k < kNodePacks; ++k) {
    // 1 - Re H, in a form that keeps its relative accuracy when TV is tiny.
    const simd::Pack turned = simd::turn_less_one(logs.phase.packs[k]).real;
    const simd::Pack shortfall = -turned - simd::expm1(logs.modulus.packs[k]) * (1 + turned);
    total += rule.weight.packs[k] * density.packs[k] * shortfall;
  }
  return simd::sum(total);
}

// The integral of Re H / (1/4 + t^2) over a panel in which the phase turns at about `frequency`.
inline double oscillating_panel(const LegendreRule& rule, const NodeValues& density,
                                const LogAffinities& logs, double frequency) {
  std::array<std::complex<double>, kNodes> smooth;
  for (int i = 0; i < kNodes; ++i)
    smooth[i] = std::polar(density.at(i) * std::exp(logs.modulus.at(i)),
                           logs.phase.at(i) - frequency * rule.node.at(i));
  return rule.filon(smooth, frequency).real();
}

// `log_affinity(t)` gives LogAffinities for NodeValues t. |H| must decrease in t.
template <class LogAffinity>
double total_variation_from(const LogAffinity& log_affinity, const Interrupt& interrupt) {
  constexpr double kLeastLogAffinity = -40;  // Below this at the start, TV rounds to 1.
  constexpr double kRelativeError = 1e-11, kLastFrequency = 1e100;
  static const LegendreRule rule;
  double total = 0, low = 0, high = 0.5;
  while (true) {
    const double middle = (low + high) / 2, half = (high - low) / 2;
    NodeValues t, density;
    for (int k = 0; k < kNodePacks; ++k) {
      t.packs[k] = middle + half * rule.node.packs[k];
      density.packs[k] = half / (0.25 + t.packs[k] * t.packs[k]);
    }
    const LogAffinities logs = log_affinity(t);
    if (low == 0 && !(logs.modulus.at(0) > kLeastLogAffinity)) return 1;
    const double turned = logs.phase.at(kNodes - 1) - logs.phase.at(0);
    const double frequency = turned / (2 * rule.node.at(kNodes - 1));
    if (std::abs(frequency) < kNodes / 2)
      total += smooth_panel(rule, density, logs);
    else
      total +=
          mass_beyond(low) - mass_beyond(high) - oscillating_panel(rule, density, logs, frequency);
    const double most_to_come = std::exp(logs.modulus.at(kNodes - 1)) / high;
    if (!(most_to_come > kRelativeError * total) || high > kLastFrequency) break;
    low = high;
    high *= 2;
    interrupt();
  }
  return std::clamp((total + mass_beyond(high)) / kPi, 0.0, 1.0);
}

}  // namespace gaussadvice::detail
