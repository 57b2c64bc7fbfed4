// Scalar routines that the tests share.
#pragma once

#include <cmath>

#include "gaussadvice/base/types.hpp"

namespace gaussadvice {

// log Gamma(x) less Stirling's approximation (x - 1/2) log x - x + log(2 pi) / 2.
inline double stirling_error(double x) {
  if (x < 12) return stirling_error(x + 1) + (x + 0.5) * std::log1p(1 / x) - 1;
  const double w = 1 / (x * x);
  return (1. / 12 - w * (1. / 360 - w * (1. / 1260 - w * (1. / 1680 - w / 1188)))) / x;
}

// log(Gamma(a + k) / Gamma(a)) - k log a, without cancellation.
inline double log_rising_excess(double a, double k) {
  return (a + k - 0.5) * std::log1p(k / a) - k + stirling_error(a + k) - stirling_error(a);
}

// The minimum of a unimodal function, by golden section: (argument, value).
template <class Function>
std::pair<double, double> minimise(const Function& f, double low, double high, int steps) {
  constexpr double kGolden = 0.6180339887498949;
  double a = high - kGolden * (high - low), b = low + kGolden * (high - low), fa = f(a), fb = f(b);
  for (int step = 0; step < steps; ++step) {
    if (fa < fb)
      high = b, b = a, fb = fa, fa = f(a = high - kGolden * (high - low));
    else
      low = a, a = b, fa = fb, fb = f(b = low + kGolden * (high - low));
  }
  return fa < fb ? std::pair{a, fa} : std::pair{b, fb};
}

}  // namespace gaussadvice
