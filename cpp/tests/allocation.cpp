// Given their workspaces, the hot kernels allocate nothing. Eigen allocates with malloc and the
// standard library with new, so both are watched.
static int allocations = 0;
#define EIGEN_RUNTIME_NO_MALLOC
#define eigen_assert(condition) (void)((condition) || ++allocations)

#include "data.hpp"
#include "gaussadvice/base/cholesky.hpp"
#include "gaussadvice/fits/cross_validated_lasso.hpp"
#include "gaussadvice/fits/shrinkage.hpp"
#include "gaussadvice/random/wishart.hpp"
#include "gaussadvice/solvers/lasso.hpp"
#include "gaussadvice/summaries/column_profile.hpp"
#include "gaussadvice/summaries/moments.hpp"
#include "gaussadvice/testing/gaussian_test.hpp"
#include "gaussadvice/testing/mean_test.hpp"

[[gnu::noinline]] void* operator new(std::size_t size) { return ++allocations, std::malloc(size); }
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  return ++allocations, std::aligned_alloc(static_cast<std::size_t>(alignment), size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  std::free(memory);
}

template <class Work>
int allocations_in(const Work& work) {
  allocations = 0;
  Eigen::internal::set_is_malloc_allowed(false);
  work();
  Eigen::internal::set_is_malloc_allowed(true);
  return allocations;
}

TEST_CASE("the watch sees every kind of allocation") {
  std::optional<Vector> vector;
  std::optional<Padded> padded;
  std::vector<int> list;
  CHECK(allocations_in([&] { vector.emplace(9); }) > 0);
  CHECK(allocations_in([&] { padded.emplace(9, 9); }) > 0);
  CHECK(allocations_in([&] { list.resize(9); }) > 0);
}

TEST_CASE("hot kernels allocate nothing") {
  thread_limit() = 1;
  for (const Index d : {50, 520}) {
    const Matrix rows = random_rows(140, d), gram = gram_of(rows),
                 identity = Matrix::Identity(d, d);
    const Vector v = 5 * random_vector(d, 1).array().cube();
    const auto view = Rows<double>::of(rows);
    Vector x = Vector::Zero(d);
    Matrix square(d, d);
    MomentAccumulator accumulator(d);
    ColumnProfile profile(d);
    LassoSolver solver(d);
    WishartSampler wishart(identity);
    Cholesky cholesky(d);
    CrossValidatedLasso lasso(d, 5);
    Generator generator({});
    CHECK(allocations_in([&] { solver.solve(gram, v, 3, x); }) == 0);
    CHECK(allocations_in([&] {
            accumulator.add(view), accumulator.mean(x), accumulator.scatter(square);
          }) == 0);
    CHECK(allocations_in([&] { column_means(view, x), profile.add(view); }) == 0);
    CHECK(allocations_in([&] { project_l1(v, 3, x); }) == 0);
    CHECK(allocations_in([&] { shrink(v, x); }) == 0);
    CHECK(allocations_in([&] { lasso.fit(rows.topRows(5), 30, x); }) == 0);
    CHECK(allocations_in(
              [&] { generator.normals(x.data(), d), wishart.draw(generator, 900, square); }) == 0);
    CHECK(allocations_in([&] { cholesky.factor(square); }) == 0);
    CHECK(allocations_in([&] {
            x[0] = mean_evidence(mean_statistic(1e-4, v), 50, 90, 0) +
                   gaussian_tv_bound(9, d, 900, 0.05);
          }) == 0);
  }
}
