#include "common.hpp"
#include "gaussadvice/base/triangular.hpp"
#include "gaussadvice/random/binomials.hpp"
#include "gaussadvice/random/bits.hpp"
#include "gaussadvice/random/wishart.hpp"

namespace gaussadvice::bindings {

void register_random(py::module_& module) {
  module.def("normals", [](const Key& key, Index count) {
    Array values(count);
    double* out = values.mutable_data();
    without_gil([&] { fill_normals(key, out, count); });
    return values;
  });

  module.def("correlated_normals", [](const Key& key, Index count, VectorIn mean, MatrixIn lower) {
    require_square(lower, mean.size());
    Array values({count, mean.size()});
    auto out = matrix_of(values);
    without_gil([&] {
      fill_normals(key, out.data(), out.size());
      const auto store = [&](Index i, const auto& row) { out.row(i) = row + mean; };
      map_rows(Rows<double>::of(out), Vector::Zero(mean.size()), lower, store,
               keyboard_interrupt());
    });
    return values;
  });

  module.def("bits", [](const Key& key, Index count, VectorIn p) {
    require(p.size() > 0, "there are no columns");
    py::array_t<bool> values({count, p.size()});
    bool* out = values.mutable_data();
    without_gil([&] { fill_bits(key, p, out, count); });
    return values;
  });

  py::class_<Binomials>(module, "Binomials", py::module_local())
      .def(py::init([](double trials, VectorIn chances) {
        require(1 <= trials && trials <= 0x1p53, "a binary sample must have from 1 to 2^53 rows");
        require((chances.array() >= 0 && chances.array() <= 1).all(), "these are not chances");
        return Binomials(trials, chances);
      }))
      .def("draw", [](const Binomials& self, const Key& key) {
        Array ones(self.chances().size());
        self.draw(key, vector_of(ones));
        return ones;
      });

  module.def("wisharts", [](const Key& key, MatrixIn root, double degrees, Index count) {
    require(degrees >= 0, "the degrees of freedom are negative");
    const Index d = root.rows();
    Array scatters({count, d, d});
    double* out = scatters.mutable_data();
    const auto draw = [&](Index begin, Index end) {
      WishartSampler sampler(root);
      for (Index i = begin; i < end; ++i) {
        Generator generator(key, static_cast<std::uint64_t>(i));
        sampler.draw(generator, degrees, Eigen::Map<Matrix>(out + i * d * d, d, d));
      }
    };
    constexpr Index kLeastMatrices = 8, kEntriesPerTask = 200'000;
    const Index grain = kLeastMatrices + kEntriesPerTask / (d * d);
    without_gil([&] { parallel_ranges(count, grain, draw, keyboard_interrupt()); });
    return scatters;
  });
}

}  // namespace gaussadvice::bindings
