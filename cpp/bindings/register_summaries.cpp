#include "common.hpp"
#include "gaussadvice/summaries/batch_sums.hpp"
#include "gaussadvice/summaries/column_profile.hpp"
#include "gaussadvice/summaries/moments.hpp"

namespace gaussadvice::bindings {

static Array summed_runs(MatrixIn sums, const std::vector<Index>& edges) {
  require(edges.size() > 1 && std::is_sorted(edges.begin(), edges.end()) && edges[0] >= 0 &&
              edges.back() <= sums.rows(),
          "the edges are out of order");
  Array runs({static_cast<Index>(edges.size()) - 1, sums.cols()});
  auto out = matrix_of(runs);
  without_gil([&] { sum_runs(sums, edges, out); });
  return runs;
}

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

  // Takes bools as bytes, besides floats.
  module.def("add_to_batches", [](const py::array& array, VectorIn origin, Index before,
                                  Index batch_size, MatrixOut sums) {
    const Index d = origin.size();
    require(array.shape(1) == d && (sums.cols() == d || sums.cols() == sums_with_products(d)),
            "the rows have the wrong width");
    require(before >= 0 && batch_size > 0 && before + array.shape(0) <= sums.rows() * batch_size,
            "the batches have no room for the rows");
    const auto add = [&](const auto& rows) {
      add_to_batches(rows, origin, before, batch_size, sums);
    };
    if (array.itemsize() > 1) return with_rows(array, add);
    const auto bytes = rows_of<std::uint8_t>(array);
    without_gil([&] { add(bytes); });
  });

  module.def("merge_pairs", merge_pairs, WithoutGil());

  module.def("sum_runs", summed_runs);

  // The mean row of each run of batches, less `centre`.
  module.def("run_means", [](MatrixIn sums, const std::vector<Index>& edges, double batch_size,
                             VectorIn centre) {
    require(centre.size() == sums.cols(), "the centre has the wrong length");
    Array runs = summed_runs(sums, edges);
    auto means = matrix_of(runs);
    for (Index j = 0; j < means.rows(); ++j) {
      const double rows = batch_size * static_cast<double>(edges[j + 1] - edges[j]);
      means.row(j) = means.row(j) * (1 / rows) - centre.transpose();
    }
    return runs;
  });

  module.def("are_below", [](const py::array& array, double limit) {
    bool below = true;
    with_rows(array, [&](const auto& rows) { below = are_below(rows, limit); });
    return below;
  });

  const auto restore_profile = [](Matrix state, Index count) {
    require(state.rows() == ColumnProfile::kFields, "the profile has the wrong shape");
    return ColumnProfile(std::move(state), count);
  };

  py::class_<ColumnProfile>(module, "ColumnProfile", py::module_local())
      .def(py::init<Index>())
      .def(py::init(restore_profile))
      .def_property_readonly("count", &ColumnProfile::count)
      .def_property_readonly("state", &ColumnProfile::state)
      .def("add",
           [](ColumnProfile& profile, const py::array& array) {
             require(array.shape(1) == profile.dimension(), "the rows have the wrong width");
             with_rows(array, [&](const auto& rows) { profile.add(rows); });
           })
      .def("describe", [](const ColumnProfile& profile, VectorIn reference) {
        require(reference.size() == profile.dimension(), "the reference has the wrong length");
        const auto [variance, skewness, kurtosis, serial, stray] = profile.describe(reference);
        const auto fields = [](const Range& r) {
          return std::tuple{r.mean, r.least, r.most, r.least_at, r.most_at};
        };
        return std::tuple{
            std::array{fields(variance), fields(skewness), fields(kurtosis), fields(serial)},
            stray};
      });
}

}  // namespace gaussadvice::bindings
