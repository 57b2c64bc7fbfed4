// Names the builds of the core that this CPU can run, best first.
#pragma once

inline const char* runnable_builds() {
#ifdef __x86_64__
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  if (has_avx2 && has_avx512) return "avx512 avx2 baseline";
  if (has_avx2) return "avx2 baseline";
#endif
  return "baseline";
}
