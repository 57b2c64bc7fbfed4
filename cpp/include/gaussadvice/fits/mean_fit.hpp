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
  }

  Index dimension() const { return rows_.cols(); }

  // For z ~ N(theta, I). Writes the part of theta along the directions to `fitted`. Values that lie
  // far from the fit are left to other fits, so that a few spikes do not bend a trend.
  Selection fit(VectorIn z, VectorOut fitted) const {
    constexpr int kPasses = 6;
    fitted.setZero();
    const double energy = z.squaredNorm() / static_cast<double>(z.size());
    double noise = std::max(energy, 1.0);
    Selection selection;
    Vector cleaned = z;
    for (int pass = 0; pass < kPasses; ++pass) {
      const Vector scores = rows_ * cleaned;
      selection =
          could_pay(scores, noise) ? select_directions(gram_, scores, sizes_, noise) : Selection{};
      fitted.setZero();
      if (selection.price > 0) fitted.noalias() = rows_.transpose() * selection.coefficients;
      if (noise < kSettledNoise || (pass > 0 && selection.price == 0)) break;
      cleaned = z - fitted;
      noise = drop_outliers(cleaned);
      cleaned += fitted;
    }
    if (selection.price > 0) selection.coefficients = mixing_.transpose() * selection.coefficients;
    return selection;
  }

 private:
  static constexpr double kSettledNoise = 1.15, kOutlier = 3.5;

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

  // Sets the outliers to zero, and returns the variance of the others, or 1 if that is more.
  static double drop_outliers(Vector& residual) {
    constexpr int kRounds = 5;
    double variance = HUGE_VAL;
    for (int round = 0; round <= kRounds && variance > 1; ++round) {
      variance = std::max(residual.squaredNorm() / static_cast<double>(residual.size()), 1.0);
      residual = (residual.array().square() > square(kOutlier) * variance).select(0, residual);
    }
    return variance;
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
