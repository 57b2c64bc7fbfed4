// Run while configuring, to find the instruction set for a local build.
#include <cstdio>

#include "../bindings/builds.hpp"

int main() { std::fputs(runnable_builds(), stdout); }
