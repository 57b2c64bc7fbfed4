// The covariance estimates that the stack mixes. Only the pooled ones depend on the columns' units.
#pragma once

#include <array>

#include "gaussadvice/fits/covariance_moves.hpp"
#include "gaussadvice/stack/eigenvalues.hpp"
#include "gaussadvice/stack/regressions.hpp"

namespace gaussadvice {

// The members that ignore the advice come first.
enum Member {
  kVariances,
  kEigenvalues,
  kRegressions,
  kLeadingEigenvalues,
  kPooled,
  kPooledEigenvalues,
  kAdvice,
  kAdviceCorrelations,
  kAdviceEntries,
  kAdviceEigenvalues,
  kAdviceRegressions,
  kAdviceParameters,
  kMemberCount
};
inline constexpr std::array<const char*, kMemberCount> kMemberNames{"variances",
                                                                    "eigenvalues",
                                                                    "regressions",
                                                                    "leading eigenvalues",
                                                                    "pooled",
                                                                    "pooled eigenvalues",
                                                                    "advice",
                                                                    "advice correlations",
                                                                    "advice entries",
                                                                    "advice eigenvalues",
                                                                    "advice regressions",
                                                                    "advice parameters"};

// A covariance with its degrees of freedom, in units where all the rows have variance 1.
struct Sample {
  Matrix covariance;
  double degrees;
};

// From this dimension up, work that seldom changes the estimate is skipped.
inline constexpr Index kLargeStack = 200;

inline Matrix rescaled(const Matrix& matrix, VectorIn scale) {
  return scale.asDiagonal() * matrix * scale.asDiagonal();
}

// Advice with a positive diagonal, made definite: an unknown direction gets the least known
// variance.
class PreparedAdvice {
 public:
  PreparedAdvice(MatrixIn covariance, double least_eigenvalue)
      : deviations(covariance.diagonal().cwiseSqrt()),
        correlation(rescaled(covariance, deviations.cwiseInverse())) {
    const Spectrum spectrum = decompose(correlation);
    const double rounding = std::max(least_eigenvalue, -2 * spectrum.values[0]);
    const Index known = std::max<Index>((spectrum.values.array() > rounding).count(), 1);
    const Vector values = spectrum.values.cwiseMax(spectrum.values.tail(known)[0]);
    if (known < values.size()) correlation = spectrum.with_values(values);
    // The correlation's symmetric roots keep whitened entries close to the columns' own.
    const Matrix root = spectrum.with_values(values.cwiseSqrt());
    const Matrix inverse_root = spectrum.with_values(values.cwiseSqrt().cwiseInverse());
    colouring_ = padded(root * deviations.asDiagonal());
    whitening_ = padded(deviations.cwiseInverse().asDiagonal() * inverse_root);
  }

  Matrix whiten(const Matrix& covariance) const { return sandwich(whitening_, covariance); }
  Matrix colour(const Matrix& whitened) const { return sandwich(colouring_, whitened); }
  Matrix colour(const Spectrum& whitened) const {
    const Matrix root = whitened.vectors * whitened.values.cwiseSqrt().asDiagonal();
    const Padded coloured = transposed_product(padded(root), colouring_);
    return transposed_product(coloured, coloured, true).matrix();
  }

  Vector deviations;
  Matrix correlation;
  std::optional<CovarianceMoves> moves;  // Of the correlation; empty if none looks promising.

 private:
  Padded colouring_{0, 0}, whitening_{0, 0};
};

// What the members of every fold share.
struct Ingredients {
  std::optional<PreparedAdvice> advice;
  Vector common_units;  // Each column's deviation in a unit that all share; empty if there is none.
};

// Makes the members of one sample, whose diagonal is positive.
class MemberMaker {
 public:
  MemberMaker(const Sample& sample, const Ingredients& shared)
      : sample_(sample.covariance),
        degrees_(sample.degrees),
        shared_(shared),
        deviations_(sample_.diagonal().cwiseSqrt()),
        correlation_(rescaled(sample_, deviations_.cwiseInverse())) {}

  Matrix make(Member member) {
    switch (member) {
      case kVariances: return sample_.diagonal().asDiagonal();
      case kEigenvalues: return rescaled(shrunk().with_values(shrunk().values), deviations_);
      case kLeadingEigenvalues: return leading_eigenvalues();
      case kRegressions: return regressions(correlation_, {degrees_, 2});
      case kPooled: return shared_.common_units.cwiseAbs2().cwiseInverse().asDiagonal();
      case kPooledEigenvalues: return pooled_eigenvalues();
      case kAdvice: return rescaled(advice().correlation, advice().deviations);
      case kAdviceCorrelations: return advice_correlations();
      case kAdviceEntries: return advice_entries();
      case kAdviceEigenvalues: return advice().colour(shrunk_spectrum(whitened(), degrees_));
      case kAdviceRegressions:
        return regressions((correlation_ + advice().correlation) / 2, {3 * degrees_, 1.5});
      default: return advice_parameters();
    }
  }

  std::optional<MovedCovariance> moved;  // What kAdviceParameters corrected, once it is made.

 private:
  const PreparedAdvice& advice() const { return *shared_.advice; }

  const Matrix& whitened() {
    if (whitened_.size() == 0) whitened_ = advice().whiten(sample_);
    return whitened_;
  }

  const Spectrum& shrunk() {
    if (shrunk_.values.size() == 0) shrunk_ = shrunk_spectrum(correlation_, degrees_);
    return shrunk_;
  }

  // Weight on the diagonal members is taken from common factors. This lets them have it back.
  Matrix leading_eigenvalues() {
    constexpr double kLeastFactor = 3;
    const Index count = (shrunk().values.array() > kLeastFactor).count();
    const Vector sizes = (shrunk().values.tail(count).array() - kLeastFactor).sqrt();
    const Matrix factors =
        deviations_.asDiagonal() * shrunk().vectors.rightCols(count) * sizes.asDiagonal();
    const Padded rows = padded(factors.transpose());
    return transposed_product(rows, rows, true).matrix();
  }

  Matrix regressions(const Matrix& guide, const RegressionRule& rule) const {
    return rescaled(fit_regressions(correlation_, guide, degrees_, rule), deviations_);
  }

  Matrix pooled_eigenvalues() const {
    const Matrix pooled = shrink_eigenvalues(rescaled(sample_, shared_.common_units), degrees_);
    return rescaled(pooled, shared_.common_units.cwiseInverse());
  }

  Matrix advice_correlations() const {
    const Vector ratios = deviations_.cwiseQuotient(advice().deviations).cwiseAbs2();
    Vector scores = variance_scores(ratios, degrees_);
    shrink(scores, scores);
    const Vector gains = deviations_from(scores, degrees_);
    return rescaled(advice().correlation, advice().deviations.cwiseProduct(gains));
  }

  // Shrunk entries, with those off the diagonal damped until the matrix is safely definite.
  Matrix advice_entries() {
    constexpr int kMostDampings = 60;
    constexpr double kDamping = 0.8, kMargin = 1e-3;
    CovarianceFit fit = shrink_entries(whitened(), degrees_);
    if (fit.risk == 0) return make(kAdvice);
    Matrix& entries = fit.covariance;
    const Vector diagonal = entries.diagonal();
    for (int k = 0; k < kMostDampings && !is_definite(entries, -kMargin * diagonal); ++k) {
      entries *= kDamping;
      entries.diagonal() = diagonal;
    }
    return advice().colour(entries);
  }

  Matrix advice_parameters() {
    // The other members make up for what more rounds would find.
    const int rounds = sample_.rows() < kLargeStack ? 2 : 1;
    const Matrix relative = rescaled(sample_, advice().deviations.cwiseInverse());
    if (advice().moves) moved = advice().moves->fit(relative, degrees_, rounds);
    return rescaled(moved ? moved->covariance : advice().correlation, advice().deviations);
  }

  const Matrix& sample_;
  double degrees_;
  const Ingredients& shared_;
  Vector deviations_;
  Matrix correlation_, whitened_;
  Spectrum shrunk_;
};

}  // namespace gaussadvice
