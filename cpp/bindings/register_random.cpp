#include "common.hpp"
#include "gaussadvice/random/wishart.hpp"

namespace gaussadvice::bindings {

void register_random(py::module_& module) {
  module.def("normals", [](const Key& key, Index count) {
    Array values(count);
    double* out = values.mutable_data();
    without_gil([&] { fill_normals(key, out, count); });
    return values;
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
    without_gil([&] { parallel_ranges(count, 8 + 200'000 / (d * d), draw, keyboard_interrupt()); });
    return scatters;
  });
}

}  // namespace gaussadvice::bindings
