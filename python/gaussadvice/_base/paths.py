"""Where the wheel keeps the C++ core, for programs that embed it."""

import os

from gaussadvice import _core


def get_include() -> str:
    """The folder of the core's headers. Eigen's are in its subfolder `eigen3`."""
    return os.path.join(_core.FOLDER, "include")


def get_cmake_dir() -> str:
    """The value of `gaussadvice_DIR` for CMake's `find_package(gaussadvice)`."""
    return os.path.join(_core.FOLDER, "share", "cmake", "gaussadvice")
