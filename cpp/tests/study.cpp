#include <doctest/doctest.h>

#include "gaussadvice/study/covariance_study.hpp"
#include "gaussadvice/study/mean_study.hpp"
#include "gaussadvice/study/product_study.hpp"

using namespace gaussadvice;
using doctest::Approx;

TEST_CASE("elementary functions of registers agree with the standard library") {
  const auto is_close = [](simd::Pack ours, double theirs) {
    return std::abs(ours[0] - theirs) <= 2e-15 * std::abs(theirs);
  };
  for (double size = 1e-30; size < 600; size *= 1.07) {
    for (const double x : {size, -size}) {
      const simd::Pack pack = simd::broadcast(x);
      CHECK(is_close(simd::exp(pack), std::exp(x)));
      CHECK(is_close(simd::expm1(pack), std::expm1(x)));
      if (x > -1) CHECK(is_close(simd::log1p(pack), std::log1p(x)));
      for (const double other : {-0.7, 0.0, 1.3})
        CHECK(is_close(simd::atan2(pack, simd::broadcast(other)), std::atan2(x, other)));
      const simd::ComplexPack excess = simd::turn_less_one(pack);
      CHECK(std::abs(excess.imaginary[0] - std::sin(x)) < 2e-15 * size);
      CHECK(std::abs(excess.real[0] + 2 * square(std::sin(x / 2))) < 2e-15 * size);
    }
  }
}

TEST_CASE("batches of replicates have the expected errors") {
  Vector l2(400), kl(400), tv(400);
  const Errors errors{l2, kl, tv};
  const Directions trends(polynomials(Vector::LinSpaced(30, 0, 1), 4), {4});
  const RowMap dense(2 * Matrix::Identity(30, 30));
  const auto mean_kl = [&](const MeanEstimator& estimator) {
    MeanStudy(estimator, 10, Vector::Zero(30), dense).run({}, errors);
    CHECK(l2.squaredNorm() == Approx(8 * kl.sum()));
    return kl.mean();
  };
  CHECK(mean_kl(estimators::Empirical{}) == Approx(1.5).epsilon(0.05));
  CHECK(mean_kl(estimators::L1Ball{3}) < 0.75);
  CHECK(mean_kl(estimators::Lasso{3}) < 0.75);
  CHECK(mean_kl(estimators::Advised{&trends}) < 0.75);

  CovarianceStudy(Matrix::Identity(9, 9), Matrix::Identity(9, 9), 10'000).run({}, errors);
  CHECK(2e4 * kl.mean() == Approx(54).epsilon(0.05));
  // A nearly normal log likelihood ratio has TV = sqrt(KL / pi).
  CHECK(tv.squaredNorm() == Approx(kl.sum() / kPi).epsilon(0.1));

  for (const Index d : {9, 40}) {
    const Binomials counts(10'000, Vector::LinSpaced(d, 0.1, 0.9));
    ProductStudy(counts).run({}, {l2.head(40), kl.head(40), tv.head(40)});
    CHECK(2e4 * kl.head(40).mean() == Approx(d).epsilon(0.25));
    CHECK(tv.head(40).squaredNorm() == Approx(kl.head(40).sum() / kPi).epsilon(0.1));
  }
}
