// The covariance estimates that the stack mixes. None depends on the columns' units.
#pragma once

#include <array>

#include "gaussadvice/fits/covariance_moves.hpp"
#include "gaussadvice/stack/eigenvalues.hpp"
#include "gaussadvice/stack/regressions.hpp"

namespace gaussadvice {

// The members that ignore the advice come first.
inline constexpr int kAdviceFreeMembers = 3;
inline constexpr std::array kMemberNames{
    "variances",           "eigenvalues",    "regressions",        "advice",
    "advice correlations", "advice entries", "advice eigenvalues", "advice regressions",
    "advice parameters"};

inline Matrix rescaled(const Matrix& matrix, VectorIn scale) {
  return scale.asDiagonal() * matrix * scale.asDiagonal();
}

// Advice with a positive diagonal, made definite: an unknown direction gets the least known
// variance.
struct PreparedAdvice {
  Vector deviations;
  Matrix correlation, root, inverse_root;  // The roots are the correlation's symmetric ones.
  std::optional<CovarianceMoves> moves;    // Of the correlation.

  PreparedAdvice(MatrixIn covariance, double rank_tolerance)
      : deviations(covariance.diagonal().cwiseSqrt()) {
    const Spectrum spectrum = decompose(rescaled(covariance, deviations.cwiseInverse()));
    const Index known = (spectrum.values.array() >
                         std::max({rank_tolerance, kLeastVariance, -2 * spectrum.values[0]}))
                            .count();
    const Vector values =
        spectrum.values.cwiseMax(spectrum.values.tail(std::max<Index>(known, 1))[0]);
    correlation = spectrum.with_values(values);
    root = spectrum.with_values(values.cwiseSqrt());
    inverse_root = spectrum.with_values(values.cwiseSqrt().cwiseInverse());
    moves.emplace(correlation, std::vector<Matrix>{});
  }

  // The correlation, corrected in a few parameters, if any pay.
  std::optional<MovedCovariance> moved_toward(const Matrix& sample, double degrees) const {
    constexpr int kRounds = 2;  // The other members make up for what more rounds would find.
    return moves->fit(rescaled(sample, deviations.cwiseInverse()), degrees, kRounds);
  }

  Matrix whiten(const Matrix& covariance) const {
    return inverse_root * rescaled(covariance, deviations.cwiseInverse()) * inverse_root;
  }
  Matrix colour(const Matrix& whitened) const {
    return rescaled(root * whitened * root, deviations);
  }
};

// `sample` has a positive diagonal. Without advice, only the advice-free members are made.
// `corrected` gets what the last member corrected.
inline std::vector<Matrix> fit_members(const Matrix& sample, double degrees,
                                       const PreparedAdvice* advice,
                                       std::optional<MovedCovariance>* corrected = nullptr) {
  const Vector deviations = sample.diagonal().cwiseSqrt();
  const Matrix correlation = rescaled(sample, deviations.cwiseInverse());
  std::vector<Matrix> members;
  members.emplace_back(sample.diagonal().asDiagonal());
  members.push_back(rescaled(shrink_eigenvalues(correlation, degrees), deviations));
  members.push_back(
      rescaled(fit_regressions(correlation, correlation, degrees, {degrees, 2}), deviations));
  if (!advice) return members;

  members.push_back(rescaled(advice->correlation, advice->deviations));
  const Vector ratios = deviations.cwiseQuotient(advice->deviations).cwiseAbs2();
  Vector moved = variance_scores(ratios, degrees);
  shrink(moved, moved);
  members.push_back(rescaled(advice->correlation,
                             advice->deviations.cwiseProduct(deviations_from(moved, degrees))));

  const Matrix whitened = advice->whiten(sample);
  Matrix entries = shrink_entries(whitened, degrees).covariance;
  const Vector diagonal = entries.diagonal();
  for (int tries = 0; tries < 60 && !is_definite(entries, -1e-3 * diagonal); ++tries)
    entries *= 0.8, entries.diagonal() = diagonal;
  members.push_back(advice->colour(entries));
  members.push_back(advice->colour(shrink_eigenvalues(whitened, degrees)));

  const Matrix guide = (correlation + advice->correlation) / 2;
  members.push_back(
      rescaled(fit_regressions(correlation, guide, degrees, {3 * degrees, 1.5}), deviations));

  auto own_moves = advice->moved_toward(sample, degrees);
  members.push_back(
      rescaled(own_moves ? own_moves->covariance : advice->correlation, advice->deviations));
  if (corrected) *corrected = std::move(own_moves);
  return members;
}

}  // namespace gaussadvice
