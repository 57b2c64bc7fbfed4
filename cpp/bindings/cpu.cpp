// Names the builds of the core that this CPU can run, best first. Compiled for any CPU.
#include <Python.h>

namespace {

const char* runnable_builds() {
#ifdef __x86_64__
  if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2")))
    return "baseline";
  if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")))
    return "avx2 baseline";
  return "avx512 avx2 baseline";
#else
  return "baseline";
#endif
}

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cpu", {}, 0, {}, {}, {}, {}, {}};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() {
  PyObject* module = PyModule_Create(&definition);
  if (module && PyModule_AddStringConstant(module, "BUILDS", runnable_builds()) < 0)
    Py_CLEAR(module);
  return module;
}
