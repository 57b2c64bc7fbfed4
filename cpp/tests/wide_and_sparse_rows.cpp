// The edges of packed tiles and of sparse runs, which the sanitizers watch.
#include <doctest/doctest.h>

#include <vector>

#include "gaussadvice/summaries/sparse.hpp"
#include "gaussadvice/summaries/wide_scatter.hpp"

using namespace gaussadvice;

TEST_CASE("the packed scatter matches a plain product at every remainder of a tile") {
  for (const Index n : {1, 9, 257})
    for (Index d = 90; d < 116; ++d) {
      const Matrix rows = Matrix::Random(n, d);
      const Vector mean = rows.colwise().mean();
      const Matrix centred = rows.rowwise() - mean.transpose();
      Matrix scatter(d, d);
      wide_scatter(Rows<double>::of(rows), mean, scatter);
      CHECK((scatter - centred.transpose() * centred).norm() < 1e-10);
    }
}

TEST_CASE("sparse rows of every length are weighed, and a stray column is refused") {
  constexpr int kColumns = 40;
  std::vector<int> starts{0}, columns;
  for (int length = 0; length <= kColumns; ++length) {
    for (int j = 0; j < length; ++j) columns.push_back(j);
    starts.push_back(static_cast<int>(columns.size()));
  }
  const std::vector<double> ones(columns.size(), 1);
  const SparseRows<int, double> rows{starts.data(), columns.data(), ones.data(), kColumns + 1,
                                     kColumns};
  const Vector weights = Vector::Random(kColumns);
  Vector sums(rows.count);
  REQUIRE(weigh_sparse_ones(rows, weights, sums));
  for (Index i = 0; i < rows.count; ++i) CHECK(sums[i] == doctest::Approx(weights.head(i).sum()));
  columns.back() = -1;
  CHECK_FALSE(weigh_sparse_ones(rows, weights, sums));
}
