// A covariance that is wrong in a few parameters. Each kind of move proposes a new covariance; the
// one that lowers the penalised deviance most is taken, and the search goes on from there.
#pragma once

#include <optional>

#include "gaussadvice/fits/covariance_fit.hpp"
#include "gaussadvice/fits/mean_fit.hpp"

namespace gaussadvice {

struct MovedCovariance {
  Matrix covariance;
  Vector weights;              // Of the other advices in it.
  double risk = 0, price = 0;  // As in Selection.
  double multiple = 0;         // Above 0 if the covariance is just so many times the advice's.
  // What was corrected.
  double scale = 1, white_noise = 0, power = 1;
  bool spectrum = false, smooth_gains = false;
  double single_gains = 0;
};

// A covariance, with what the moves need to know of it.
class CovarianceMoves {
 public:
  // `others` are further advices, which may be mixed in.
  CovarianceMoves(Matrix covariance, std::vector<Matrix> others)
      : covariance_(std::move(covariance)), others_(std::move(others)) {
    Cholesky cholesky(dimension());
    if (dimension() < kLeastDimension || !cholesky.factor(covariance_)) return;
    precision_ = inverse_of(cholesky);
    log_determinant_ = cholesky.log_determinant();
    prepare_blend();
    prepare_spectrum();
    prepare_gains();
  }

  Index dimension() const { return covariance_.rows(); }

  // From a sample covariance with `degrees` degrees of freedom. Empty if no move pays.
  std::optional<MovedCovariance> fit(MatrixIn sample, double degrees, int rounds) const {
    const MovedCovariance start{{}, Vector::Zero(static_cast<Index>(others_.size()))};
    std::optional<MovedCovariance> moved = best_move(sample, degrees, start);
    if (!moved) return moved;
    moved->multiple = multiple_of_own(moved->covariance);
    for (int round = 1; round < rounds; ++round) {
      auto next = next_move(sample, degrees, *moved);
      if (!next) break;
      moved = std::move(next);
      moved->multiple = multiple_of_own(moved->covariance);
    }
    return moved;
  }

 private:
  // A move, and what it adds to minus twice the log likelihood for each degree of freedom.
  struct Proposal {
    MovedCovariance moved;
    double deviance_change;
  };
  using MaybeProposal = std::optional<Proposal>;
  static constexpr Index kLeastDimension = 4, kSpectrumDegrees = 8, kGainDegrees = 16;
  enum BlendDirection { kScale, kWhiteNoise, kPower, kFirstOther };

  std::optional<MovedCovariance> best_move(MatrixIn sample, double degrees,
                                           const MovedCovariance& so_far) const {
    if (precision_.size() == 0) return {};
    std::optional<MovedCovariance> best;
    double least = 0;
    const auto offer = [&](MaybeProposal proposal) {
      if (!proposal || !proposal->moved.covariance.allFinite()) return;
      const double score =
          degrees * proposal->deviance_change + proposal->moved.price - so_far.price;
      if (!(score < least)) return;
      least = score;
      best = std::move(proposal->moved);
    };
    offer(move_by_blend(sample, degrees, so_far));
    offer(move_spectrum(sample, degrees, so_far));
    offer(move_gains(sample, degrees, so_far));
    return best;
  }

  // Preparing the moves of a new covariance costs more than making them. For a multiple of this
  // one, it is enough to rescale the sample.
  std::optional<MovedCovariance> next_move(MatrixIn sample, double degrees,
                                           const MovedCovariance& so_far) const {
    if (so_far.multiple == 0 || !others_.empty())
      return CovarianceMoves(so_far.covariance, others_).best_move(sample, degrees, so_far);
    auto next = best_move(sample / so_far.multiple, degrees, so_far);
    if (next) next->covariance *= so_far.multiple;
    return next;
  }

  // The factor by which `other` is this covariance, or 0 if it is no multiple of it.
  double multiple_of_own(const Matrix& other) const {
    constexpr double kRounding = 1e-13;
    const double factor = other(0, 0) / covariance_(0, 0);
    const Eigen::RowVectorXd deviations = other.diagonal().cwiseSqrt();
    for (Index i = 0; i < dimension(); ++i) {
      const auto gaps = (other.row(i) - factor * covariance_.row(i)).array().abs();
      if (!(gaps <= kRounding * deviations[i] * deviations.array()).all()) return 0;
    }
    return factor;
  }

  // The derivative of the covariance when every correlation is raised to a power.
  Matrix log_correlations() const {
    const Vector inverse = covariance_.diagonal().cwiseSqrt().cwiseInverse();
    const Matrix correlations = inverse.asDiagonal() * covariance_ * inverse.asDiagonal();
    Matrix logs = correlations.array().abs().max(1e-300).log();
    logs.diagonal().setZero();
    return logs;
  }

  // For a direction D, the score is <P D P, sample - covariance> / 2, where P is the precision.
  void prepare_blend() {
    std::vector<Matrix> directions{covariance_, Matrix::Identity(dimension(), dimension()),
                                   covariance_.cwiseProduct(log_correlations())};
    for (const Matrix& other : others_) directions.push_back(other - covariance_);
    const Padded precision = padded(precision_);
    blend_duals_ = {precision_, transposed_product(precision, precision, true).matrix()};
    for (std::size_t j = kPower; j < directions.size(); ++j)
      blend_duals_.push_back(sandwich(precision, directions[j]));
    const Index count = static_cast<Index>(directions.size());
    blend_gram_.resize(count, count);
    for (Index i = 0; i < count; ++i)
      for (Index j = 0; j <= i; ++j)
        blend_gram_(i, j) = blend_duals_[i].cwiseProduct(directions[j]).sum() / 2;
    mirror_lower(blend_gram_);
  }

  // One step of Gauss and Newton in the scale, white noise, that power and the other advices.
  MaybeProposal move_by_blend(MatrixIn sample, double degrees, MovedCovariance move) const {
    constexpr int kHalvings = 8;
    const Index count = blend_gram_.rows();
    Vector scores(count);
    for (Index j = 0; j < count; ++j)
      scores[j] = blend_duals_[j].cwiseProduct(sample - covariance_).sum() / 2;
    const Selection found =
        select_directions(degrees * blend_gram_, degrees * scores, FamilySizes(count, 1));
    if (found.price == 0) return {};
    Vector step = found.coefficients;
    Cholesky cholesky(dimension());
    for (int halvings = 0; true; ++halvings) {
      if (halvings == kHalvings) return {};
      move.covariance = blended(step);
      if (cholesky.factor(move.covariance)) break;
      step /= 2;
    }
    const auto mixed = step.tail(count - kFirstOther);
    move.weights = (1 - mixed.sum()) * move.weights + mixed;
    move.scale *= 1 + step[kScale];
    move.white_noise += step[kWhiteNoise];
    move.power *= std::exp(step[kPower]);
    move.risk += found.risk;
    move.price += found.price;
    const double trace_change = (inverse_of(cholesky) - precision_).cwiseProduct(sample).sum();
    return Proposal{std::move(move), trace_change + cholesky.log_determinant() - log_determinant_};
  }

  Matrix blended(VectorIn step) const {
    Matrix result = covariance_;
    if (step[kPower] != 0)
      result.array() *= (std::expm1(step[kPower]) * log_correlations().array()).exp();
    result *= 1 + step[kScale];
    result.diagonal().array() += step[kWhiteNoise];
    for (std::size_t j = 0; j < others_.size(); ++j)
      result += step[kFirstOther + static_cast<Index>(j)] * (others_[j] - covariance_);
    return result;
  }

  void prepare_spectrum() {
    constexpr double kWorstCondition = 1e12;  // Beyond it the small eigenvalues are lost.
    if (covariance_.isDiagonal(0)) return;    // Then this is the move of the gains.
    spectrum_ = decompose(covariance_);
    if (!(spectrum_.values[0] * kWorstCondition > spectrum_.values.maxCoeff())) return;
    const Index count = std::min(kSpectrumDegrees, dimension() / 2);
    spectrum_directions_.emplace(polynomials(spectrum_.values.array().log().matrix(), count),
                                 FamilySizes{count});
  }

  // The log variances along the eigenvectors are fitted as a mean, smooth in the log eigenvalue.
  MaybeProposal move_spectrum(MatrixIn sample, double degrees, MovedCovariance move) const {
    if (!spectrum_directions_) return {};
    const Padded images = transposed_product(padded(sample), padded(spectrum_.vectors));
    const Vector variances = images.matrix().cwiseProduct(spectrum_.vectors).colwise().sum();
    const Vector ratios = variances.cwiseQuotient(spectrum_.values);
    const Vector z = variance_scores(ratios, degrees);
    Vector shrunk(z.size());
    const MeanFit found = fit_mean(z, *spectrum_directions_, shrunk);
    if (found.whole.risk == 0) return {};
    const Vector factors = deviations_from(shrunk, degrees).cwiseAbs2();
    move.covariance = spectrum_.with_values(spectrum_.values.cwiseProduct(factors));
    move.spectrum = true;
    move.risk += found.whole.risk;
    move.price += price_of(found.directions, found.whole.risk - found.directions.risk);
    const double trace_change = (ratios.cwiseQuotient(factors) - ratios).sum();
    return Proposal{std::move(move), trace_change + factors.array().log().sum()};
  }

  // The Fisher information of the columns' log gains is I + P * covariance, entry by entry.
  void prepare_gains() {
    gain_information_ = precision_.cwiseProduct(covariance_);
    gain_information_.diagonal().array() += 1;
    Cholesky cholesky(dimension());
    if (!cholesky.factor(gain_information_)) return;
    gain_inverse_ = inverse_of(cholesky);
    gain_curves_ =
        polynomials(Vector::LinSpaced(dimension(), 0, 1), std::min(kGainDegrees, dimension() / 4));
    gain_curve_duals_ = gain_curves_ * gain_information_;
  }

  // A smooth curve of log gains, and single ones besides.
  std::tuple<Vector, Selection, Shrinkage> shrink_gains(VectorIn logs, double degrees) const {
    constexpr int kPasses = 3;
    const Matrix gram = degrees * gain_curve_duals_ * gain_curves_.transpose();
    const Vector linear = degrees * gain_curve_duals_ * logs;
    Selection smooth;
    Vector curve = Vector::Zero(dimension());
    // A curve must explain more than its share of gains that differ from column to column.
    for (int pass = 0; pass < kPasses && (pass == 0 || smooth.price > 0); ++pass) {
      const Vector left = logs - curve;
      const double scatter =
          degrees * left.dot(gain_information_ * left) / static_cast<double>(dimension());
      smooth = select_directions(gram, linear, {gain_curves_.rows()}, std::max(scatter, 1.0));
      curve = gain_curves_.transpose() * smooth.coefficients;
    }
    const Vector noise = (gain_inverse_.diagonal() / degrees).cwiseSqrt();
    Vector rest = (logs - curve).cwiseQuotient(noise);
    const Shrinkage single = shrink(rest, rest);
    return {curve + rest.cwiseProduct(noise), smooth, single};
  }

  // Maximum likelihood: the inverse gains u minimise u' A u - 2 sum(log u). Damped Newton steps.
  static Vector likeliest_log_gains(const Matrix& products) {
    constexpr int kSteps = 30;
    constexpr double kLeastDecrement = 1e-6;
    Cholesky cholesky(products.rows());
    Vector inverse = Vector::Constant(products.rows(), 1);
    inverse *= std::sqrt(static_cast<double>(products.rows()) / products.sum());
    for (int step = 0; step < kSteps; ++step) {
      Matrix hessian = products;
      hessian.diagonal() += inverse.cwiseAbs2().cwiseInverse();
      const Vector gradient = products * inverse - inverse.cwiseInverse();
      if (!cholesky.factor(hessian)) break;
      const Vector change = solved(cholesky, gradient);
      inverse -= change / std::max(2 * change.cwiseQuotient(inverse).maxCoeff(), 1.0);
      if (!(gradient.dot(change) > kLeastDecrement)) break;
    }
    return -inverse.array().log();
  }

  MaybeProposal move_gains(MatrixIn sample, double degrees, MovedCovariance move) const {
    if (gain_inverse_.size() == 0) return {};
    const Matrix products = precision_.cwiseProduct(sample);
    // One cheap step tells whether there is anything to find.
    const Vector first_step = gain_inverse_ * (products.rowwise().sum().array() - 1).matrix();
    const auto [_, some_curve, some_single] = shrink_gains(first_step, degrees);
    if (some_curve.price == 0 && some_single.risk == 0) return {};
    const auto [logs, smooth, single] = shrink_gains(likeliest_log_gains(products), degrees);
    const Vector gains = logs.array().exp();
    move.covariance = gains.asDiagonal() * covariance_ * gains.asDiagonal();
    mirror_lower(move.covariance);
    if (smooth.used[0] == 1) move.scale *= std::exp(2 * smooth.coefficients[0]);
    move.smooth_gains |= smooth.used[0] > 1;
    move.single_gains = std::max(move.single_gains, single.changed);
    move.risk += smooth.risk + single.risk;
    move.price += price_of(smooth, single.risk);
    const Vector inverse = gains.cwiseInverse();
    const double trace_change = inverse.dot(products * inverse) - products.sum();
    return Proposal{std::move(move), trace_change + 2 * logs.sum()};
  }

  static double price_of(const Selection& smooth, double single_risk) {
    return smooth.price + (single_risk > 0 ? kFamilyPrice + 2 * single_risk : 0);
  }

  Matrix covariance_;
  std::vector<Matrix> others_;
  Matrix precision_;  // Empty if no move can be made.
  double log_determinant_ = 0;
  std::vector<Matrix> blend_duals_;
  Matrix blend_gram_;
  Spectrum spectrum_;
  std::optional<Directions> spectrum_directions_;
  Matrix gain_information_, gain_inverse_, gain_curves_, gain_curve_duals_;
};

}  // namespace gaussadvice
