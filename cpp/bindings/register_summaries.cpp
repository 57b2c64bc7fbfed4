#include <chrono>
#include <cstring>

#include "common.hpp"
#include "gaussadvice/summaries/batch_sums.hpp"
#include "gaussadvice/summaries/column_profile.hpp"
#include "gaussadvice/summaries/moments.hpp"
#include "gaussadvice/summaries/sparse.hpp"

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

// Returns work(rows), run without the GIL, on the three arrays of a CSR matrix. Its values are
// bytes or doubles.
template <class Work>
static bool with_sparse_rows(const py::array& starts, const py::array& columns,
                             const py::array& values, Index dimension, const Work& work) {
  const auto run = [&](auto position, auto value) {
    using Position = decltype(position);
    using T = decltype(value);
    using Positions = py::array_t<Position, py::array::c_style>;
    require(py::isinstance<Positions>(starts) && py::isinstance<Positions>(columns) &&
                py::isinstance<py::array_t<T, py::array::c_style>>(values) && starts.size() > 0,
            "not a sparse matrix's arrays");
    const SparseRows<Position, T> rows{
        static_cast<const Position*>(starts.data()), static_cast<const Position*>(columns.data()),
        static_cast<const T*>(values.data()), starts.size() - 1, dimension};
    require(rows.has_sound_starts(std::min(columns.size(), values.size())),
            "the sparse matrix is damaged");
    return without_gil([&] { return work(rows); });
  };
  const auto with_position = [&](auto position) {
    return values.itemsize() == 1 ? run(position, std::uint8_t{}) : run(position, double{});
  };
  return starts.itemsize() == 4 ? with_position(std::int32_t{}) : with_position(std::int64_t{});
}

static void register_sparse(py::module_& module) {
  // None stands for values that are not all 0 or 1.
  module.def("weigh_sparse_ones",
             [](const py::array& starts, const py::array& columns, const py::array& values,
                VectorIn weights) -> py::object {
               Array sums(std::max<Index>(starts.size() - 1, 0));
               auto out = vector_of(sums);
               const auto weigh = [&](const auto& rows) {
                 return weigh_sparse_ones(rows, weights, out);
               };
               if (!with_sparse_rows(starts, columns, values, weights.size(), weigh))
                 return py::none();
               return sums;
             });

  // As `moments`. None also stands for a column that is too full for the sparse formula.
  module.def("sparse_moments",
             [](const py::array& starts, const py::array& columns, const py::array& values, Index d,
                bool with_scatter) -> py::object {
               const Index side = with_scatter ? d : 0;
               Array mean(d), scatter({side, side});
               auto mean_out = vector_of(mean);
               auto scatter_out = matrix_of(scatter);
               const auto summarise = [&](const auto& rows) {
                 if (2 * sparse_sums(rows, mean_out) > rows.count) return false;
                 mean_out /= static_cast<double>(rows.count);
                 if (with_scatter)
                   sparse_scatter(rows, mean_out, scatter_out, keyboard_interrupt());
                 return std::isfinite(mean_out.sum() + scatter_out.trace());
               };
               if (!with_sparse_rows(starts, columns, values, d, summarise)) return py::none();
               return py::make_tuple(mean, with_scatter ? py::object(scatter) : py::none());
             });
}

// Copies an iterator's pieces to the rows of `block` from `count` on, while they are plain
// contiguous vectors of its type and width, until `room` rows are there or `seconds` have passed.
// Returns the new count; a tuple with the piece that was not such a row, if any; and the iterator's
// error, if any. Python would take longer over this than over making the rows.
static py::tuple gather_rows(const py::iterator& pieces, py::array block, Index count, Index room,
                             double seconds) {
  using Clock = std::chrono::steady_clock;
  require(block.ndim() == 2 && (block.flags() & py::array::c_style) && count >= 0 &&
              room <= block.shape(0),
          "the block has no room for the rows");
  const auto started = Clock::now();
  const Index width = block.shape(1), bytes = width * block.itemsize();
  const py::dtype dtype = block.dtype();
  char* rows = static_cast<char*>(block.mutable_data());
  while (count < room) {
    const auto piece = py::reinterpret_steal<py::object>(PyIter_Next(pieces.ptr()));
    if (!piece && PyErr_Occurred()) {
      const py::error_already_set error;
      if (error.trace()) PyException_SetTraceback(error.value().ptr(), error.trace().ptr());
      return py::make_tuple(count, py::tuple(), error.value());
    }
    if (!piece) break;
    const auto row = py::reinterpret_borrow<py::array>(piece);
    const bool is_plain = Py_TYPE(piece.ptr()) == Py_TYPE(block.ptr()) && row.ndim() == 1 &&
                          row.shape(0) == width && row.dtype().is(dtype) &&
                          (row.flags() & py::array::c_style);
    if (!is_plain) return py::make_tuple(count, py::make_tuple(piece), py::none());
    std::memcpy(rows + count * bytes, row.data(), static_cast<std::size_t>(bytes));
    ++count;
    if (std::isinf(seconds)) continue;
    if (std::chrono::duration<double>(Clock::now() - started).count() >= seconds) break;
  }
  return py::make_tuple(count, py::tuple(), py::none());
}

void register_summaries(py::module_& module) {
  register_sparse(module);
  module.def("gather_rows", gather_rows);

  module.def("merged_scatter", [](MatrixIn first, MatrixIn second, VectorIn gap) {
    require_square(first, gap.size());
    require_square(second, gap.size());
    Array merged({gap.size(), gap.size()});
    auto out = matrix_of(merged);
    without_gil([&] { merge_scatters(first, second, gap, out); });
    return merged;
  });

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
