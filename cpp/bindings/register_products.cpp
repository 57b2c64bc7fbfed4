#include "common.hpp"
#include "gaussadvice/distances/product_distance.hpp"
#include "gaussadvice/summaries/counts.hpp"
#include "gaussadvice/testing/product_pvalue.hpp"
#include "gaussadvice/testing/product_test.hpp"

namespace gaussadvice::bindings {

// Calls work(T{}) for the array's type; false if there is no kernel for it.
template <class Work>
static bool with_type(const py::array& array, const Work& work) {
  const auto attempt = [&](auto zero) {
    return py::isinstance<py::array_t<decltype(zero)>>(array) && work(zero);
  };
  return attempt(std::uint8_t{}) || attempt(std::uint16_t{}) || attempt(std::uint32_t{}) ||
         attempt(std::uint64_t{}) || attempt(float{}) || attempt(double{});
}

// None stands for values that are not all 0 or 1, or a type with no kernel.
using MaybeCounts = std::optional<IndexVector>;

void register_products(py::module_& module) {
  module.def("count_ones", [](const py::array& array) {
    IndexVector counts(array.shape(1));
    const bool valid = with_type(array, [&](auto zero) {
      const auto rows = rows_of<decltype(zero)>(array);
      return rows.count > 0 && without_gil([&] { return count_ones(rows, counts); });
    });
    return valid ? MaybeCounts(std::move(counts)) : std::nullopt;
  });

  module.def("weigh_ones", [](const py::array& array, VectorIn weights) {
    const auto rows = rows_of<std::uint8_t>(array);
    require(rows.dimension == weights.size() && (array.flags() & py::array::c_style),
            "wrong layout");
    Vector sums(rows.count);
    without_gil([&] { weigh_ones(rows, weights, sums); });
    return sums;
  });

  module.def("count_packed", [](const py::array& array) {
    const auto bytes = rows_of<std::uint8_t>(array);
    require(bytes.count > 0, "there are no rows");
    IndexVector counts(8 * bytes.dimension);
    without_gil([&] { count_packed(bytes, counts); });
    return counts;
  });

  module.def("count_sparse", [](const py::array& columns, const py::array& values,
                                Index dimension) {
    require(columns.size() == values.size() && columns.dtype().kind() == 'i' &&
                columns.itemsize() >= 4 && (columns.flags() & values.flags() & py::array::c_style),
            "not a sparse matrix's arrays");
    IndexVector counts(dimension);
    const bool valid = with_type(values, [&](auto zero) {
      const auto count = [&, size = values.size()](auto* at) {
        const auto* entries = static_cast<const decltype(zero)*>(values.data());
        return without_gil([&] { return count_sparse(at, entries, size, counts); });
      };
      return columns.itemsize() == 4 ? count(static_cast<const std::int32_t*>(columns.data()))
                                     : count(static_cast<const std::int64_t*>(columns.data()));
    });
    return valid ? MaybeCounts(std::move(counts)) : std::nullopt;
  });

  module.def(
      "product_total_variation",
      [](VectorIn p, VectorIn q, double tolerance) {
        require(p.size() == q.size(), "the vectors differ in length");
        return product_total_variation(p, q, tolerance, keyboard_interrupt());
      },
      WithoutGil());

  module.def("product_tv_bound", product_tv_bound, WithoutGil());

  module.def(
      "signed_root_deviances",
      [](double count, VectorIn ones, VectorIn q) {
        require(ones.size() == q.size(), "the vectors differ in length");
        Vector roots(q.size());
        signed_root_deviances(count, ones, q, roots);
        return roots;
      },
      WithoutGil());

  module.def(
      "identity_pvalue",
      [](const Key& key, double count, VectorIn ones, VectorIn q, Index resamples) {
        require(ones.size() == q.size(), "the vectors differ in length");
        const auto law = [&](Index j) { return BinomialLaw{count, q[j]}; };
        return count_pvalue(key, ones, law, resamples, keyboard_interrupt());
      },
      WithoutGil());

  module.def(
      "closeness_pvalue",
      [](const Key& key, double count, VectorIn ones, double total, VectorIn pooled,
         Index resamples) {
        require(ones.size() == pooled.size(), "the vectors differ in length");
        const auto law = [&](Index j) { return HypergeometricLaw{count, total, pooled[j]}; };
        return count_pvalue(key, ones, law, resamples, keyboard_interrupt());
      },
      WithoutGil());
}

}  // namespace gaussadvice::bindings
