#include "common.hpp"
#include "gaussadvice/testing/block_statistics.hpp"

namespace gaussadvice::bindings {

using Offsets = std::vector<Index>;
using Members = std::vector<Partition::Coordinate>;

// Block j is members[offsets[j]:offsets[j + 1]], in any order.
static Partition partition_of(Index dimension, const Eigen::Ref<const IndexVector>& offsets,
                              const Eigen::Ref<const Partition::Block::PlainObject>& members) {
  require(offsets.size() > 0 && offsets[0] == 0 && offsets[offsets.size() - 1] == members.size() &&
              std::is_sorted(offsets.begin(), offsets.end()),
          "the offsets do not divide the members");
  Partition partition{dimension, Offsets(offsets.begin(), offsets.end()),
                      Members(members.begin(), members.end())};
  for (Index j = 0; j < partition.blocks(); ++j) {
    const auto begin = partition.members.begin() + offsets[j];
    const auto end = partition.members.begin() + offsets[j + 1];
    std::sort(begin, end);
    require(begin != end && *begin >= 0 && *(end - 1) < dimension,
            "each block must hold some coordinates, all from 0 to dimension - 1");
    require(std::adjacent_find(begin, end) == end, "a block repeats a coordinate");
  }
  return partition;
}

// Returned from a property, this is a read-only array that keeps its owner alive.
template <class T>
static Eigen::Map<const Eigen::Matrix<T, Eigen::Dynamic, 1>> view_of(const std::vector<T>& values) {
  return {values.data(), static_cast<Index>(values.size())};
}

void register_blocks(py::module_& module) {
  py::class_<Partition>(module, "Partition", py::module_local())
      .def(py::init(&partition_of))
      .def_readonly("dimension", &Partition::dimension)
      .def_property_readonly("offsets", [](const Partition& self) { return view_of(self.offsets); })
      .def_property_readonly("members", [](const Partition& self) { return view_of(self.members); })
      .def(
          "coverage",
          [](const Partition& self, Index order) {
            return coverage(self, order, keyboard_interrupt());
          },
          WithoutGil())
      .def("mean_statistics",
           [](const Partition& self, double count, VectorIn mean) {
             require(mean.size() == self.dimension, "the mean has the wrong length");
             Array out(self.blocks());
             block_mean_statistics(self, count, mean, vector_of(out));
             return out;
           })
      .def(
          "covariance_statistics",
          [](const Partition& self, double count, MatrixIn gram, std::optional<Matrix> fourth) {
            require_square(gram, self.dimension);
            if (fourth) require_square(*fourth, self.dimension);
            Vector out(self.blocks());
            block_covariance_statistics(self, count, gram, fourth.value_or(Matrix()), out);
            return out;
          },
          WithoutGil());

  module.def("contiguous_partition", contiguous_partition);
  module.def("pair_cover", pair_cover);
  module.def("random_partition", [](Index dimension, Index size, Index blocks, const Key& key) {
    Generator generator(key);
    return random_partition(dimension, size, blocks, generator, keyboard_interrupt());
  });

  module.def("add_raw_moments", [](const py::array& array, MatrixOut gram, MatrixOut fourth) {
    require_square(gram, array.shape(1));
    require_square(fourth, array.shape(1));
    with_rows(array,
              [&](const auto& rows) { add_raw_moments(rows, gram, fourth, keyboard_interrupt()); });
  });

  module.def("scatter_traces", scatter_traces, WithoutGil());

  module.def("covariance_statistic", [](const py::array& array) {
    double statistic = 0;
    with_rows(array, [&](const auto& rows) {
      statistic = covariance_statistic(rows, keyboard_interrupt());
    });
    return statistic;
  });
}

}  // namespace gaussadvice::bindings
