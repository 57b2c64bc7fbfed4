#include "common.hpp"
#include "gaussadvice/testing/block_statistics.hpp"

namespace gaussadvice::bindings {

static Partition partition_of(Index dimension, const std::vector<std::vector<Index>>& blocks) {
  Partition partition{dimension};
  for (std::vector<Index> block : blocks) {
    std::sort(block.begin(), block.end());
    require(!block.empty() && block.front() >= 0 && block.back() < dimension,
            "each block must hold some coordinates, all from 0 to dimension - 1");
    require(std::adjacent_find(block.begin(), block.end()) == block.end(),
            "a block repeats a coordinate");
    partition.members.insert(partition.members.end(), block.begin(), block.end());
    partition.close_block();
  }
  return partition;
}

static py::array_t<Index> copy_of(const std::vector<Index>& values) {
  return py::array_t<Index>(static_cast<Index>(values.size()), values.data());
}

void register_blocks(py::module_& module) {
  py::class_<Partition>(module, "Partition", py::module_local())
      .def(py::init(&partition_of))
      .def_readonly("dimension", &Partition::dimension)
      .def_property_readonly("offsets", [](const Partition& self) { return copy_of(self.offsets); })
      .def_property_readonly("members", [](const Partition& self) { return copy_of(self.members); })
      .def("coverage", coverage, WithoutGil())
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
    return random_partition(dimension, size, blocks, generator);
  });

  module.def("add_raw_moments", [](const py::array& array, MatrixOut gram, MatrixOut fourth) {
    require_square(gram, array.shape(1)), require_square(fourth, array.shape(1));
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
