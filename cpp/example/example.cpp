// Streams rows, tests advice that is wrong in three coordinates, and corrects it in an l1 ball.
#include <cstdio>
#include <gaussadvice/random/generator.hpp>
#include <gaussadvice/solvers/lasso.hpp>
#include <gaussadvice/summaries/moments.hpp>
#include <gaussadvice/testing/gaussian_test.hpp>

namespace ga = gaussadvice;

int main() {
  constexpr ga::Index d = 50, chunk_rows = 200;
  const ga::Vector advice = ga::Vector::Zero(d);  // With the identity as its covariance.
  ga::Vector truth = advice;
  truth.head(3).setConstant(0.2);

  ga::Generator generator({1, 2, 3, 4});
  ga::MomentAccumulator accumulator(d);
  ga::Matrix chunk(chunk_rows, d);
  for (int i = 0; i < 10; ++i) {
    generator.normals(chunk.data(), chunk.size());
    chunk.rowwise() += truth.transpose();
    accumulator.add(ga::Rows<double>::of(chunk));
  }
  ga::Vector mean(d);
  ga::Matrix scatter(d, d);
  accumulator.mean(mean), accumulator.scatter(scatter);

  const double n = static_cast<double>(accumulator.count());
  const double statistic = ga::likelihood_ratio(n, mean - advice, scatter);
  const double pvalue = ga::gaussian_pvalue(statistic, d, n);
  std::printf("advice: p = %.2g, TV <= %.3f\n", pvalue,
              ga::gaussian_tv_bound(statistic, d, n, 0.05));

  ga::LassoSolver solver(d);
  ga::Vector correction = ga::Vector::Zero(d);
  const ga::Matrix precision = ga::Matrix::Identity(d, d);
  const ga::SolverReport report =
      solver.solve(precision, precision * (mean - advice), 0.6, correction);
  const double plain = (mean - truth).norm(), advised = (advice + correction - truth).norm();
  std::printf("l2 error: %.3f for the sample mean, %.3f in the l1 ball\n", plain, advised);
  return report.converged && pvalue < 0.05 && advised < plain ? 0 : 1;
}
