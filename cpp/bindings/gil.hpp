// Giving up and taking Python's lock, safely even while the interpreter exits.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

namespace gaussadvice::bindings {

// Runs a call of Python's C API that may take the GIL. Before 3.14, an interpreter that is exiting
// ends a daemon thread there by unwinding its stack, and unwinding through the core aborts the
// process. So the thread sleeps until the process ends instead, as it does from 3.14 on.
template <class Call>
auto call_or_sleep(const Call& call) noexcept {
  try {
    return call();
  } catch (...) {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

class GilReleased {
 public:
  GilReleased() : state_(PyEval_SaveThread()) {}
  GilReleased(const GilReleased&) = delete;
  ~GilReleased() {
    call_or_sleep([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

// Works on any thread, the core's helpers included, whether or not it holds the GIL already.
class GilHeld {
 public:
  GilHeld() {
    // A new thread's state cannot be made once the interpreter is gone.
    while (!Py_IsInitialized() && !PyGILState_GetThisThreadState())
      std::this_thread::sleep_for(std::chrono::hours(1));
    state_ = call_or_sleep(PyGILState_Ensure);
  }
  GilHeld(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// module.function(arguments...), for a kernel that borrows a Python library. Hold the GIL.
template <class... Arguments>
pybind11::object call_python(const char* module, const char* function, Arguments&&... arguments) {
  const auto checked = [](PyObject* result) {
    if (!result) throw pybind11::error_already_set();
    return pybind11::reinterpret_steal<pybind11::object>(result);
  };
  const pybind11::object library =
      checked(call_or_sleep([&] { return PyImport_ImportModule(module); }));
  const pybind11::object callable = library.attr(function);
  const pybind11::tuple packed = pybind11::make_tuple(std::forward<Arguments>(arguments)...);
  return checked(call_or_sleep([&] { return PyObject_CallObject(callable.ptr(), packed.ptr()); }));
}

}  // namespace gaussadvice::bindings
