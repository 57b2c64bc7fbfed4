// The ones in each column of some binary rows, drawn without the rows.
#pragma once

#include "gaussadvice/base/numerics.hpp"
#include "gaussadvice/random/alias_table.hpp"
#include "gaussadvice/random/generator.hpp"

namespace gaussadvice {

// The number of successes in `trials`, for a chance of at most one half.
struct Binomial {
  double trials, chance;

  double mode() const { return std::floor((trials + 1) * chance); }
  double deviation() const { return std::sqrt(trials * chance * (1 - chance)); }
  double next_over_this(double k) const { return (trials - k) * chance / ((k + 1) * (1 - chance)); }

  double draw(Generator& generator) const {
    constexpr double kLeastMeanToReject = 10;
    return trials * chance < kLeastMeanToReject ? search(generator) : reject(generator);
  }

 private:
  // Walks up the distribution function.
  double search(Generator& generator) const {
    double left = generator.uniform(), mass = std::exp(trials * std::log1p(-chance)), k = 0;
    for (; left > mass && mass * next_over_this(k) > 0; ++k) {
      left -= mass;
      mass *= next_over_this(k);
    }
    return k;
  }

  // Hormann's transformed rejection with a squeeze (BTRS, 1993). The constants are his.
  double reject(Generator& generator) const {
    const double b = 1.15 + 2.53 * deviation();
    const double a = -0.0873 + 0.0248 * b + 0.01 * chance;
    const double surely_below = 0.92 - 4.2 / b;
    while (true) {
      const double u = generator.uniform() - 0.5;
      const double v = generator.uniform();
      const double margin = 0.5 - std::abs(u);
      const double k = std::floor((2 * a / margin + b) * u + trials * chance + 0.5);
      if (k < 0 || k > trials) continue;
      if (margin >= 0.07 && v <= surely_below) return k;
      const double hat = (2.83 + 5.1 / b) * deviation() / (a / square(margin) + b);
      if (std::log(v * hat) <= log_over_mode(k)) return k;
    }
  }

  // log(P(k) / P(mode)), without cancellation however many the trials.
  double log_over_mode(double k) const {
    const double steps = k - mode(), ones = mode() + 1, zeros = trials - mode() + 1;
    return steps * std::log(chance * zeros / ((1 - chance) * ones)) -
           log_rising_excess(ones, steps) - log_rising_excess(zeros, -steps);
  }
};

// Independent binomials with one number of trials. Tables make repeated draws several times
// quicker, and are used if they are small enough; that depends on the arguments alone.
class Binomials {
 public:
  Binomials(double trials, VectorIn chances) : trials_(trials), chances_(chances) {
    constexpr double kSlotsPerDeviation = 17, kSlotsForSkew = 20, kMostSlots = 1 << 20;
    double slots = 0;
    for (Index j = 0; j < chances.size(); ++j)
      slots += kSlotsPerDeviation * rarer(j).deviation() + kSlotsForSkew;
    if (slots > kMostSlots) return;
    for (Index j = 0; j < chances.size(); ++j) tables_.emplace_back(rarer(j));
  }

  double trials() const { return trials_; }
  const Vector& chances() const { return chances_; }

  void draw(const Key& key, VectorOut ones) const {
    Generator generator(key);
    if (tables_.empty()) {
      for (Index j = 0; j < ones.size(); ++j) ones[j] = rarer(j).draw(generator);
    } else {
      generator.uniforms(ones.data(), ones.size());
      for (Index j = 0; j < ones.size(); ++j) ones[j] = tables_[j].draw(ones[j]);
    }
    for (Index j = 0; j < ones.size(); ++j) {
      const double flipped = trials_ - ones[j];
      ones[j] = chances_[j] > 0.5 ? flipped : ones[j];
    }
  }

 private:
  // The count of column j's rarer value.
  Binomial rarer(Index j) const { return {trials_, std::min(chances_[j], 1 - chances_[j])}; }

  double trials_;
  Vector chances_;
  std::vector<AliasTable> tables_;
};

}  // namespace gaussadvice
