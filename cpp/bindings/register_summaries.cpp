#include "common.hpp"
#include "gaussadvice/summaries/columns.hpp"
#include "gaussadvice/summaries/moments.hpp"

namespace gaussadvice::bindings {

void register_summaries(py::module_& module) {
  module.def("column_means", [](const py::array& array) {
    Array mean(array.shape(1));
    auto out = vector_of(mean);
    with_rows(array, [&](const auto& rows) { column_means(rows, out); });
    return mean;
  });

  module.def("moments", [](const py::array& array) {
    const Index d = array.shape(1);
    Array mean(d), scatter({d, d});
    auto mean_out = vector_of(mean);
    auto scatter_out = matrix_of(scatter);
    with_rows(array, [&](const auto& rows) { moments(rows, mean_out, scatter_out, keyboard_interrupt()); });
    return py::make_tuple(mean, scatter);
  });

  py::class_<ColumnProfile>(module, "ColumnProfile", py::module_local())
      .def(py::init<Index>())
      .def("add",
           [](ColumnProfile& profile, const py::array& array) {
             require(array.shape(1) == profile.dimension(), "the rows have the wrong width");
             with_rows(array, [&](const auto& rows) { profile.add(rows); });
           })
      .def("describe", [](const ColumnProfile& profile) {
        Array description({Index{4}, profile.dimension()});
        profile.describe(matrix_of(description));
        return description;
      });
}

}  // namespace gaussadvice::bindings
