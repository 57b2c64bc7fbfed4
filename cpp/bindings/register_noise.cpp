#include "common.hpp"
#include "gaussadvice/noise/error_direction.hpp"
#include "gaussadvice/noise/features.hpp"
#include "gaussadvice/noise/slowest_column.hpp"
#include "gaussadvice/noise/survey.hpp"
#include "gaussadvice/testing/error_bound.hpp"
#include "gaussadvice/testing/window.hpp"

namespace gaussadvice::bindings {

void register_noise(py::module_& module) {
  module.def("whiten_products", [](MatrixIn sums, VectorIn shift, MatrixIn whitening) {
    require(shift.size() == whitening.cols() && sums.cols() == sums_with_products(shift.size()),
            "the sums have the wrong width");
    Array features({sums.rows(), sums_with_products(whitening.rows())});
    auto out = matrix_of(features);
    without_gil([&] { whiten_products(sums, shift, whitening, out); });
    return features;
  });

  module.def(
      "batch_gram",
      [](MatrixIn batches, VectorIn scale) {
        require(batches.size() > 0 && scale.size() == batches.cols(), "wrong shape");
        return batch_gram(batches, scale);
      },
      WithoutGil());

  // Unlike BLAS, it starts no threads for so little work, and its bits do not depend on any.
  module.def(
      "project_rows",
      [](MatrixIn rows, MatrixIn vectors) {
        require(rows.cols() == vectors.cols(), "wrong shape");
        Matrix projections(vectors.rows(), rows.rows());
        for (Index k = 0; k < rows.rows(); ++k)
          projections.col(k).noalias() = vectors * rows.row(k).transpose();
        return projections;
      },
      WithoutGil());

  // start + rows[0] + rows[1] + ..., in that order.
  module.def(
      "add_in_order",
      [](Vector start, MatrixIn rows) {
        require(rows.cols() == start.size(), "wrong shape");
        for (Index k = 0; k < rows.rows(); ++k) start += rows.row(k).transpose();
        return start;
      },
      WithoutGil());

  module.def("slowest_column", slowest_column, WithoutGil());

  module.def("variance_of_mean", [](MatrixIn gram, Index lags) {
    require_square(gram, gram.rows());
    require(0 <= lags && lags + 1 < gram.rows(), "there are too few batches");
    return variance_of_mean(gram, lags);
  });

  py::class_<Survey>(module, "Survey", py::module_local())
      .def_readonly("trace", &Survey::trace)
      .def_readonly("trace_of_square", &Survey::trace_of_square)
      .def_readonly("loudest", &Survey::loudest)
      .def_readonly("degrees", &Survey::degrees)
      .def_readonly("persistence", &Survey::persistence)
      .def_readonly("lags", &Survey::lags)
      .def_readonly("mixed", &Survey::mixed)
      .def_readonly("tail", &Survey::tail)
      .def_readonly("trend", &Survey::trend);

  module.def(
      "survey_noise",
      [](MatrixIn gram) {
        require_square(gram, std::max(gram.rows(), survey_limits::kFewestBatches));
        return survey_noise(gram);
      },
      WithoutGil());

  py::class_<Window>(module, "Window", py::module_local())
      .def(py::init([](VectorIn rows, MatrixIn moves, MatrixIn means) {
        require(moves.rows() == rows.size() && means.rows() == rows.size() &&
                    moves.cols() == means.cols(),
                "the stages do not match");
        return Window(rows, moves, means);
      }))
      .def_readonly("weights", &Window::weights)
      .def_readonly("average", &Window::average)
      .def_readonly("mean", &Window::mean)
      .def_readonly("agreement", &Window::agreement)
      .def_readonly("spread", &Window::spread)
      .def_property_readonly("length", &Window::length)
      .def_property_readonly("distance", &Window::distance)
      .def("gain", &Window::gain);

  py::class_<Margin>(module, "Margin", py::module_local())
      .def(py::init<double, double>())
      .def("__call__", &Margin::operator());

  module.def("best_window_start",
             [](VectorIn rows, MatrixIn moves, Index choices, const Margin& margin) {
               require(rows.size() == moves.rows() && rows.size() > 0, "the stages do not match");
               return best_window_start(rows, moves, choices, margin);
             });

  py::class_<ErrorNoise>(module, "ErrorNoise", py::module_local())
      .def(py::init<double, double, double, double, double, double, double, double, double,
                    double>());

  module.def("error_direction", [](Matrix gram, Vector projections, double squared_offset) {
    require_square(gram, std::max<Index>(projections.size(), 4));
    const auto found = error_direction(std::move(gram), std::move(projections), squared_offset);
    return std::tuple{found.usual, found.hidden, found.excess};
  });

  module.attr("LEAST_LOOK_SPACING") = kLeastLookSpacing;
  module.def("error_evidence", error_evidence);
  module.def("running_error_bound", running_error_bound);
  module.def("fixed_error_bound", fixed_error_bound);
}

}  // namespace gaussadvice::bindings
