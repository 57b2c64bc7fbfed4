// The hand-vectorised kernels against plain Eigen, at sizes on both sides of every register's edge.
#include "data.hpp"
#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/base/triangular.hpp"
#include "gaussadvice/distances/gaussian_distance.hpp"
#include "gaussadvice/distances/product_distance.hpp"
#include "gaussadvice/random/bits.hpp"
#include "gaussadvice/summaries/column_profile.hpp"
#include "gaussadvice/summaries/counts.hpp"
#include "gaussadvice/testing/block_statistics.hpp"
#include "gaussadvice/testing/product_pvalue.hpp"
#include "gaussadvice/testing/product_test.hpp"

using doctest::Approx;

constexpr Index kSizes[] = {1, 2, 7, 8, 9, 17, 24, 25, 63, 65, 131};

TEST_CASE("moments and column summaries, in both layouts") {
  for (const Index d : kSizes) {
    const Matrix rows = random_rows(259, d).array() + 5, transposed = rows.transpose();
    const Vector expected = rows.colwise().mean();
    const Matrix scatter = gram_of(rows.rowwise() - expected.transpose());
    for (const auto& view :
         {Rows<double>::of(rows), Rows<double>{transposed.data(), 259, d, 1, 259}}) {
      Vector mean(d), means(d);
      Matrix found(d, d);
      moments(view, mean, found), column_means(view, means);
      CHECK((mean.isApprox(expected) && means.isApprox(expected) && found.isApprox(scatter)));
      ColumnProfile profile(d);
      profile.add(view.slice(0, 6)), profile.add(view.slice(6, 259));
      CHECK(profile.describe(scatter.diagonal() / 258).variance.least == Approx(1));
    }
  }
}

TEST_CASE("Cholesky factors, their inverses, and mapping rows by them") {
  for (const Index d : kSizes) {
    const Matrix rows = random_rows(2 * d + 99, d), gram = gram_of(rows);
    Cholesky cholesky(d);
    Padded inverse(d, d);
    REQUIRE(cholesky.factor(gram));
    cholesky.invert_root(inverse);
    CHECK(gram_of(cholesky.upper().matrix()).isApprox(gram));
    Matrix whitened(rows.rows(), d);
    map_rows(Rows<double>::of(rows), Vector::Zero(d), inverse.matrix(),
             [&](Index i, const auto& row) { whitened.row(i) = row; });
    CHECK(gram_of(whitened).isIdentity(1e-10));
    CHECK_FALSE(is_definite(gram, -gram.diagonal()));
  }
}

TEST_CASE("counting bits") {
  for (const Index d : kSizes) {
    Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> bits(600, d);
    fill_bits({}, Vector::LinSpaced(d, 0, 1), reinterpret_cast<bool*>(bits.data()), 600);
    const IndexVector expected = bits.cast<Index>().colwise().sum();
    const Eigen::MatrixXf columns = bits.cast<float>();
    const auto bytes = Rows<std::uint8_t>::contiguous(bits.data(), 600, d);
    IndexVector counts(d), packed(8 * d);
    CHECK((count_ones(bytes, counts) && counts == expected && counts[d - 1] == 600));
    CHECK((count_ones(Rows<float>{columns.data(), 600, d, 1, 600}, counts) && counts == expected));
    count_packed(bytes, packed);
    CHECK(packed(Eigen::seqN(7, d, 8)) == expected);
    Vector sums(600);
    weigh_ones(bytes, random_vector(d), sums);
    CHECK(sums.isApprox(bits.cast<double>() * random_vector(d)));
    bits(599, d - 1) = 2;
    CHECK_FALSE(count_ones(bytes, counts));
  }
}

TEST_CASE("T_n on a block is T_n of the projected rows") {
  const Matrix rows = random_rows(5, 13);
  Matrix gram = Matrix::Zero(13, 13), fourth = gram;
  add_raw_moments(Rows<double>::of(rows), gram, fourth);
  Generator generator({});
  for (const Partition& partition : {pair_cover(13, 7), random_partition(13, 4, 300, generator)}) {
    CHECK(coverage(partition, 2).first >= 1);
    Vector statistics(partition.blocks());
    block_covariance_statistics(partition, 5, gram, fourth, statistics);
    for (Index j = 0; j < partition.blocks(); ++j) {
      const Matrix projected = rows(Eigen::all, partition.block(j));
      CHECK(statistics[j] == Approx(covariance_statistic(Rows<double>::of(projected))));
    }
  }
}

TEST_CASE("distances") {
  const double crossing = std::sqrt(2 * std::log(2.0));
  const double expected = std::erf(crossing / std::sqrt(2.0)) - std::erf(crossing / 2);
  CHECK(gaussian_total_variation(Vector::Constant(1, std::log(2.0)), Vector::Zero(1)) ==
        Approx(expected));
  // Only the outcome with no ones is likelier under the rarer product.
  for (const Index d : {5, 100}) {
    const double gap = std::pow(1 - 1e-4, d) - std::pow(1 - 1e-3, d);
    CHECK(std::abs(
              product_total_variation(Vector::Constant(d, 1e-4), Vector::Constant(d, 1e-3), 1e-3) -
              gap) < 1e-3);
  }
}

TEST_CASE("tests of counts, at the edges of their laws") {
  const Vector q{{0, 1e-9, 0.5, 1}}, typical{{0, 0, 5, 10}}, odd{{0, 3, 5, 10}};
  const auto binomial = [&](Index j) { return BinomialLaw{10, q[j]}; };
  CHECK(count_pvalue({}, typical, binomial, 99) == 1);
  CHECK(count_pvalue({}, odd, binomial, 99) == 0.01);
  CHECK(count_pvalue(
            {}, typical, [&](Index j) { return HypergeometricLaw{10, 11, odd[j]}; }, 999) < 0.01);
  Vector roots(4);
  signed_root_deviances(10, typical, q, roots);
  CHECK(product_tv_bound(roots.squaredNorm(), 10, q, 0.05) < 0.5);
}
