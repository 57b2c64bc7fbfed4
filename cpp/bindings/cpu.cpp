// Tells Python which builds of the core this CPU can run. Compiled for any CPU.
#include <Python.h>

#include "builds.hpp"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cpu", {}, 0, {}, {}, {}, {}, {}};

PyMODINIT_FUNC PyInit__cpu() {
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddStringConstant(module, "BUILDS", runnable_builds()) < 0)
    Py_CLEAR(module);
  return module;
}
