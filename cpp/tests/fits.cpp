// Solvers against their optimality conditions, and fits against the plain estimate.
#include "data.hpp"
#include "gaussadvice/fits/covariance_moves.hpp"
#include "gaussadvice/fits/cross_validated_lasso.hpp"
#include "gaussadvice/fits/mean_fit.hpp"
#include "gaussadvice/fits/sparse_fit.hpp"
#include "gaussadvice/solvers/lasso.hpp"
#include "gaussadvice/solvers/nearest_covariance.hpp"
#include "gaussadvice/stack/stack.hpp"
#include "gaussadvice/testing/mean_test.hpp"

using doctest::Approx;

TEST_CASE("the l1 projection leaves a residual normal to the ball, whatever the guess") {
  for (const Index d : {1, 5, 37, 40'000}) {
    const Vector v = random_vector(d);
    Vector x(d), again(d);
    const double radius = v.lpNorm<1>() / 7, threshold = project_l1(v, radius, x);
    CHECK(x.lpNorm<1>() == Approx(radius));
    CHECK((v - x).dot(x) == Approx(radius * (v - x).lpNorm<Eigen::Infinity>()));
    for (const double guess : {threshold / 2, threshold * 1.5, 1e9})
      CHECK((project_l1(v, radius, again, guess) == threshold && again == x));
  }
}

TEST_CASE("the lasso closes its duality gap on a singular problem") {
  const Matrix gram = gram_of(random_rows(15, 40));
  const Vector linear = random_vector(40, 1);
  Vector x = Vector::Zero(40);
  CHECK(LassoSolver(40).solve(gram, linear, 20, x).converged);
  const Vector gradient = gram * x - linear;
  CHECK(gradient.dot(x) + 20 * gradient.lpNorm<Eigen::Infinity>() < 1e-6);
}

TEST_CASE("Equation 10 ends on both constraints") {
  Matrix answer;
  CHECK(nearest_covariance(gram_of(random_rows(20, 12)) / 20, 15, 0.8, answer).converged);
  CHECK(decompose(answer).values[0] == Approx(0.8));
  CHECK((answer - Matrix::Identity(12, 12)).lpNorm<1>() == Approx(15));
}

TEST_CASE("shrinkage recovers a few large changes, however large") {
  for (const double size : {8.0, 9e4, 1e12}) {
    Vector truth = Vector::Zero(301), estimate(301);
    truth.head(6).setConstant(size);
    const Vector z = truth + random_vector(301);
    CHECK(shrink(z, estimate).changed == 6);
    CHECK((estimate - truth).squaredNorm() < 30);
    CHECK(fit_sparse(Matrix::Identity(301, 301), z, estimate).changed == 6);
  }
}

TEST_CASE("covariance fits beat the sample's") {
  Matrix rows = random_rows(300, 21), truth = Matrix::Identity(21, 21);
  rows.col(0) *= 2, truth(0, 0) = 4;
  const Matrix sample = gram_of(rows) / 300;
  CHECK((fit_covariance(sample, 300).covariance - truth).norm() < (sample - truth).norm() * 0.6);
  const Matrix a = gram_of(random_rows(9, 21, 1)) / 9, b = gram_of(random_rows(9, 21, 2)) / 9;
  const Stack stack = fit_stack({(a + b) / 2, 18}, {{{a, 9}, b, 0.5}, {{b, 9}, a, 0.5}},
                                Matrix::Identity(21, 21), 1e-12);
  CHECK(stack.covariance.isApprox(Matrix::Identity(21, 21), 0.2));
  CHECK(stack.gain > 0);
}

TEST_CASE("the mean's evidence is finite for a vanishing statistic") {
  for (const double degrees : {1, 2, 3}) CHECK(std::isfinite(mean_evidence(1e-40, degrees, 10, 0)));
}

TEST_CASE("a trend in a mean, and a scale in a covariance, are found") {
  const Matrix curves = polynomials(Vector::LinSpaced(101, 0, 1), 6);
  const Vector z = 3 * curves.row(2).transpose() + random_vector(101);
  Vector estimate(101);
  CHECK(fit_mean(z, Directions(curves, {6}), estimate).directions.used[0] == 3);

  const Matrix advice = gram_of(random_rows(60, 13)) / 60;
  const auto moved = CovarianceMoves(advice, {}).fit(1.5 * advice, 1000, 3);
  REQUIRE(moved);
  CHECK(moved->covariance.isApprox(1.5 * advice, 0.01));
}

TEST_CASE("a Cholesky factor inverts, solves and whitens") {
  for (const Index d : {1, 7, 8, 30}) {
    const Matrix matrix = gram_of(random_rows(3 * d, d)), identity = Matrix::Identity(d, d);
    Cholesky cholesky(d);
    REQUIRE(cholesky.factor(matrix));
    CHECK(matrix.lazyProduct(inverse_of(cholesky)).isApprox(identity, 1e-10));
    CHECK(relative_to(cholesky, matrix).isApprox(identity, 1e-10));
    const Vector b = random_vector(d);
    CHECK((matrix * solved(cholesky, b)).isApprox(b, 1e-10));
  }
}
