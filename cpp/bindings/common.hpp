// What every binding needs: shape checks, views of NumPy arrays, the GIL and Ctrl-C.
#pragma once

#include <pybind11/eigen.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <optional>

#include "gaussadvice/base/rows.hpp"
#include "gil.hpp"

namespace gaussadvice::bindings {

namespace py = pybind11;
using Array = py::array_t<double>;
using WithoutGil = py::call_guard<GilReleased>;

inline void require(bool holds, const char* message) {
  if (!holds) throw py::value_error(message);
}

inline void require_square(MatrixIn matrix, Index size) {
  require(matrix.rows() == size && matrix.cols() == size, "the matrix has the wrong shape");
}

inline Eigen::Map<Vector> vector_of(Array& array) { return {array.mutable_data(), array.size()}; }

inline Eigen::Map<Matrix> matrix_of(Array& array) {
  return {array.mutable_data(), array.shape(0), array.shape(1)};
}

template <class Work>
auto without_gil(const Work& work) {
  const GilReleased released;
  return work();
}

template <class T>
Rows<T> rows_of(const py::array& array) {
  constexpr Index size = sizeof(T);
  require(array.ndim() == 2 && py::isinstance<py::array_t<T>>(array), "wrong shape or dtype");
  return {static_cast<const T*>(array.data()), array.shape(0), array.shape(1),
          array.strides(0) / size, array.strides(1) / size};
}

// Calls work(rows) without the GIL, on a float32 or float64 array viewed in place.
template <class Work>
void with_rows(const py::array& array, const Work& work) {
  const auto run = [&](const auto& rows) {
    require(rows.count > 0, "there are no rows");
    without_gil([&] { work(rows); });
  };
  if (array.itemsize() == sizeof(float)) {
    run(rows_of<float>(array));
  } else {
    run(rows_of<double>(array));
  }
}

// Lets Python handle its signals twenty times a second.
inline Interrupt keyboard_interrupt() {
  using Clock = std::chrono::steady_clock;
  return [last = Clock::now()]() mutable {
    if (Clock::now() - last < std::chrono::milliseconds(50)) return;
    last = Clock::now();
    const GilHeld held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  };
}

void register_distances(py::module_& module);
void register_fits(py::module_& module);
void register_noise(py::module_& module);
void register_random(py::module_& module);
void register_products(py::module_& module);
void register_solvers(py::module_& module);
void register_blocks(py::module_& module);
void register_stack(py::module_& module);
void register_matrices(py::module_& module);
void register_study(py::module_& module);
void register_summaries(py::module_& module);
void register_testing(py::module_& module);

}  // namespace gaussadvice::bindings
