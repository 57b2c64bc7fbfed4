#include "common.hpp"
#include "gaussadvice/summaries/column_profile.hpp"
#include "gaussadvice/summaries/moments.hpp"

namespace gaussadvice::bindings {

void register_summaries(py::module_& module) {
  // The mean, and the scatter or None. None stands for values that are not finite.
  module.def("moments", [](const py::array& array, bool with_scatter) -> py::object {
    const Index d = array.shape(1);
    Array mean(d);
    auto mean_out = vector_of(mean);
    if (!with_scatter) {
      with_rows(array, [&](const auto& rows) { column_means(rows, mean_out); });
      if (!std::isfinite(mean_out.sum())) return py::none();
      return py::make_tuple(mean, py::none());
    }
    Array scatter({d, d});
    auto scatter_out = matrix_of(scatter);
    with_rows(array, [&](const auto& rows) {
      moments(rows, mean_out, scatter_out, keyboard_interrupt());
    });
    if (!std::isfinite(scatter_out.trace())) return py::none();
    return py::make_tuple(mean, scatter);
  });

  py::class_<ColumnProfile>(module, "ColumnProfile", py::module_local())
      .def(py::init<Index>())
      .def("add",
           [](ColumnProfile& profile, const py::array& array) {
             require(array.shape(1) == profile.dimension(), "the rows have the wrong width");
             with_rows(array, [&](const auto& rows) { profile.add(rows); });
           })
      .def("describe", [](const ColumnProfile& profile, VectorIn reference) {
        require(reference.size() == profile.dimension(), "the reference has the wrong length");
        const auto [variance, skewness, kurtosis, serial, between, stray] =
            profile.describe(reference);
        const auto fields = [](const Range& r) {
          return std::tuple{r.mean, r.least, r.most, r.least_at, r.most_at};
        };
        return std::tuple{
            std::array{fields(variance), fields(skewness), fields(kurtosis), fields(serial)},
            between, profile.batches(), stray};
      });
}

}  // namespace gaussadvice::bindings
