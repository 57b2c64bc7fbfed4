// Every threaded kernel gives the same bits on any number of threads.
#include "data.hpp"
#include "gaussadvice/random/bits.hpp"
#include "gaussadvice/solvers/l1_projection.hpp"
#include "gaussadvice/stack/stack.hpp"
#include "gaussadvice/summaries/columns.hpp"
#include "gaussadvice/summaries/counts.hpp"
#include "gaussadvice/summaries/moments.hpp"
#include "gaussadvice/testing/product_pvalue.hpp"

template <class Work>
void check_same_bits(const Work& work) {
  thread_limit() = 1;
  const auto alone = work();
  thread_limit() = 3;
  CHECK(bool{work() == alone});
}

TEST_CASE("summaries") {
  for (const auto& [n, d] : {std::pair{9000, 50}, {100, 530}}) {
    check_same_bits([rows = random_rows(n, d)] {
      Vector mean(rows.cols());
      Matrix scatter(rows.cols(), rows.cols());
      moments(Rows<double>::of(rows), mean, scatter);
      return scatter;
    });
  }
  check_same_bits([] {
    Vector mean(3000);
    column_means(Rows<double>::of(random_rows(800, 3000)), mean);
    return mean;
  });
  check_same_bits([] {
    std::vector<std::uint8_t> bits(5000 * 1000);
    fill_bits({}, Vector::Constant(1000, 0.3), reinterpret_cast<bool*>(bits.data()), 5000);
    IndexVector counts(1000);
    count_ones(Rows<std::uint8_t>::contiguous(bits.data(), 5000, 1000), counts);
    return counts;
  });
}

TEST_CASE("solvers, tests and the stack") {
  check_same_bits([] { return l1_threshold(random_vector(1'200'000), 1e4); });
  check_same_bits([] {
    return count_pvalue(
        {}, Vector::Constant(600, 3), [](Index) { return BinomialLaw{9, 0.5}; }, 999);
  });
  const Matrix a = gram_of(random_rows(30, 41, 1)) / 30, b = gram_of(random_rows(30, 41, 2)) / 30;
  check_same_bits([&] {
    return fit_stack({(a + b) / 2, 60}, {{{a, 30}, b, 0.5}, {{b, 30}, a, 0.5}}, a, 1e-12)
        .covariance;
  });
}

TEST_CASE("an exception on any thread reaches the caller, and the next loop runs") {
  thread_limit() = 3;
  CHECK_THROWS_AS(parallel_for(50,
                               [](Index i) {
                                 if (i == 31) throw std::range_error("task");
                               }),
                  std::range_error);
  std::atomic<Index> sum{0};
  parallel_for(50, [&](Index i) { sum += i; });
  CHECK((sum == 1225 && thread_limit() == 3));
}
