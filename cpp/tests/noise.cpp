// The kernels that read a source's noise, at sizes on both sides of every register's edge.
#include "data.hpp"
#include "gaussadvice/noise/error_direction.hpp"
#include "gaussadvice/noise/features.hpp"
#include "gaussadvice/noise/slowest_column.hpp"
#include "gaussadvice/noise/survey.hpp"

using doctest::Approx;

TEST_CASE("batches hold their rows' sums, and whiten to features of the right length") {
  for (const Index d : {1, 7, 9, 25}) {
    const Matrix rows = random_rows(301, d), mixing = random_rows(d, d, 1);
    const Vector origin = Vector::Zero(d);
    Matrix sums = Matrix::Zero(4, sums_with_products(d)), features(4, sums.cols());
    add_to_batches(Rows<double>::of(rows).slice(0, 13), origin, 0, 140, sums);
    add_to_batches(Rows<double>::of(rows).slice(13, 301), origin, 13, 140, sums);
    merge_pairs(sums);
    const Matrix lower = mixing.triangularView<Eigen::Lower>(), unit = Matrix::Identity(d, d);
    for (const Matrix& whitening : {mixing, lower, unit}) {
      whiten_products(sums, origin, whitening, features);
      const Matrix z = rows.topRows(280).lazyProduct(whitening.transpose());
      const double expected = z.colwise().sum().squaredNorm() + gram_of(z).squaredNorm() / 2;
      CHECK(features.row(0).squaredNorm() == Approx(expected));
    }
  }
}

TEST_CASE("a survey finds unit noise, and a slow column in it") {
  for (const Index count : {16, 97, 260}) {
    Matrix batches = random_rows(count, 300);
    const Matrix gram = batch_gram(batches, Vector::Ones(300));
    const Survey survey = survey_noise(gram);
    CHECK(survey.mixed);
    CHECK(survey.trace * static_cast<double>(count) == Approx(300).epsilon(0.15));
    const Vector offset = batches.colwise().mean();
    CHECK(error_direction(gram, batches * offset, offset.squaredNorm()).usual < 3);
    batches.col(271) = Vector::LinSpaced(count, -9, 9);
    CHECK((count < 50 || slowest_column(batches) == 271));
  }
}
