// A mean that is wrong in a few parameters, such as a gain or a trend, and in single coordinates.
#pragma once

#include "gaussadvice/fits/selection.hpp"

namespace gaussadvice {

// The ways in which a whitened mean may be off. Each family is made orthonormal once, so that a fit
// which finds nothing costs one pass over them.
class Directions {
 public:
  Directions(Matrix rows, FamilySizes sizes)
      : rows_(std::move(rows)),
        sizes_(std::move(sizes)),
        mixing_(Matrix::Identity(rows_.rows(), rows_.rows())) {
    Index first = 0;
    for (const Index size : sizes_) {
      for (Index j = first; j < first + size; ++j) orthonormalise(first, j);
      first += size;
    }
    gram_ = rows_ * rows_.transpose();
    // Within a family the overlaps are rounding error, and exact zeros make a fit much cheaper.
    first = 0;
    for (const Index size : sizes_) {
      auto block = gram_.block(first, first, size, size);
      block = Vector(block.diagonal()).asDiagonal();
      first += size;
    }
  }

  Index dimension() const { return rows_.cols(); }

  // For z ~ N(theta, I). Writes the part of theta along the directions to `fitted`. Values that lie
  // far from the fit are left to other fits, so that a few spikes do not bend a trend.
  Selection fit(VectorIn z, VectorOut fitted) const {
    constexpr int kPasses = 6;
    const Vector all_scores = rows_ * z;
    Vector scores = all_scores, residual;
    double noise = std::max(z.squaredNorm() / static_cast<double>(z.size()), 1.0);
    Selection selection;
    for (int pass = 0; pass < kPasses; ++pass) {
      selection =
          could_pay(scores, noise) ? select_directions(gram_, scores, sizes_, noise) : Selection{};
      combine(selection, fitted);
      if (noise < kSettledNoise || (pass > 0 && selection.price == 0)) break;
      residual = z - fitted;
      const Bulk bulk = bulk_of(residual);
      Vector cleaned_scores = all_scores - scores_of_outliers(residual, bulk.largest_square);
      const bool is_settled = std::abs(bulk.variance - noise) < kSettledChange * noise &&
                              (cleaned_scores - scores).norm() < kSettledChange;
      if (is_settled) break;
      scores = std::move(cleaned_scores);
      noise = bulk.variance;
    }
    if (selection.price > 0) selection.coefficients = mixing_.transpose() * selection.coefficients;
    return selection;
  }

 private:
  static constexpr double kSettledNoise = 1.15, kSettledChange = 0.01, kOutlier = 3.5;

  // The values of a residual that are not outliers.
  struct Bulk {
    double variance;  // Or 1, if that is more.
    double largest_square;
  };

  void combine(const Selection& selection, VectorOut fitted) const {
    fitted.setZero();
    Index first = 0;
    for (std::size_t family = 0; family < selection.used.size(); ++family) {
      const Index used = selection.used[family];
      if (used > 0)
        fitted.noalias() +=
            rows_.middleRows(first, used).transpose() * selection.coefficients.segment(first, used);
      first += sizes_[family];
    }
  }

  Vector scores_of_outliers(const Vector& residual, double largest_square) const {
    constexpr Index kCostOfAColumn = 16;  // Read alone, over its share of a pass through all.
    const auto is_outlier = residual.array().square() > largest_square;
    if (is_outlier.count() * kCostOfAColumn > residual.size())
      return rows_ * Vector(is_outlier.select(residual, 0));
    Vector scores = Vector::Zero(rows_.rows());
    for (Index j = 0; j < residual.size(); ++j)
      if (is_outlier[j]) scores += residual[j] * rows_.col(j);
    return scores;
  }

  // Whether `select_directions` would take a first family. Each is orthonormal, so this is quick.
  bool could_pay(VectorIn scores, double noise) const {
    Index first = 0;
    for (const Index size : sizes_) {
      double gain = -kFamilyPrice;
      for (Index j = first; j < first + size; ++j) {
        if (gram_(j, j) > 0) gain += square(scores[j]) / noise - kDirectionPrice;
        if (gain > 0) return true;
      }
      first += size;
    }
    return false;
  }

  // Gram and Schmidt's step, twice for accuracy. A row that adds nothing becomes zero.
  void orthonormalise(Index first, Index j) {
    const double before = rows_.row(j).squaredNorm();
    for (int pass = 0; pass < 2 && j > first; ++pass) {
      const Eigen::RowVectorXd overlaps =
          rows_.row(j) * rows_.middleRows(first, j - first).transpose();
      rows_.row(j) -= overlaps * rows_.middleRows(first, j - first);
      mixing_.row(j) -= overlaps * mixing_.middleRows(first, j - first);
    }
    const double after = rows_.row(j).squaredNorm();
    if (after > detail::kDependent * before) {
      rows_.row(j) /= std::sqrt(after);
      mixing_.row(j) /= std::sqrt(after);
    } else {
      rows_.row(j).setZero();
    }
  }

  // Sets outliers aside, round after round, until it finds no more.
  static Bulk bulk_of(const Vector& residual) {
    constexpr int kRounds = 6;
    Bulk bulk{HUGE_VAL, HUGE_VAL};
    for (int round = 0; round < kRounds && bulk.variance > 1; ++round) {
      const double energy = energy_up_to(residual, bulk.largest_square);
      const double variance = std::max(energy / static_cast<double>(residual.size()), 1.0);
      if (variance == bulk.variance) break;
      bulk = {variance, square(kOutlier) * variance};
    }
    return bulk;
  }

  // The sum of the squares that are at most `largest`.
  static double energy_up_to(const Vector& values, double largest) {
    const Index whole = values.size() - values.size() % simd::kLanes;
    simd::Pack sums{};
    for (Index j = 0; j < whole; j += simd::kLanes) {
      const simd::Pack x = simd::load(&values[j]);
      sums += x * x > largest ? simd::Pack{} : x * x;
    }
    double energy = simd::sum(sums);
    for (Index j = whole; j < values.size(); ++j)
      energy += square(values[j]) > largest ? 0 : square(values[j]);
    return energy;
  }

  Matrix rows_;
  FamilySizes sizes_;
  Matrix mixing_, gram_;  // rows_ = mixing_ * (the rows that were given).
};

struct MeanFit {
  Selection directions;
  Shrinkage whole;  // `changed` counts single coordinates alone.
};

// `fit_rest(x, estimate)` fits single coordinates, as `shrink` does. It gets all of z, and also
// what the directions leave of it; the fit with more evidence wins.
template <class FitRest>
MeanFit fit_mean(VectorIn z, const Directions& directions, VectorOut estimate,
                 const FitRest& fit_rest) {
  Vector along(z.size());
  MeanFit fit{directions.fit(z, along), fit_rest(z, estimate)};
  if (fit.directions.price == 0) return fit;
  Vector rest = z - along;
  Shrinkage both = fit_rest(rest, rest);
  // They have paid to be chosen. Here they cost what a mixture's parameters do.
  both.evidence -= kParameterPrice * fit.directions.risk;
  both.risk += fit.directions.risk;
  // A run of equal errors looks like a curve, yet single coordinates fit it better. Their predicted
  // risk is believed, but for whatever they miss along the directions.
  const double missed = square(along.dot(z - estimate)) / along.squaredNorm();
  const bool is_better = both.evidence > fit.whole.evidence && both.risk < fit.whole.risk + missed;
  if (!is_better) return {{}, fit.whole};
  both.freedom = std::min(both.freedom + fit.directions.risk, static_cast<double>(z.size()));
  estimate = along + rest;
  return {std::move(fit.directions), both};
}

// For z ~ N(theta, I). `estimate` must not alias z.
inline MeanFit fit_mean(VectorIn z, const Directions& directions, VectorOut estimate) {
  return fit_mean(z, directions, estimate, shrink);
}

}  // namespace gaussadvice
