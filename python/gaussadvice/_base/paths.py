"""Where the wheel keeps the C++ core, for programs that embed it."""

import os

from gaussadvice import _core


def get_include() -> str:
    """Find the C++ core's headers, for a compiler's include path.

    Returns
    -------
    str
        Their folder. Eigen's headers are in its subfolder `eigen3`.

    Examples
    --------
    >>> import os, gaussadvice as ga
    >>> os.path.basename(ga.get_include())
    'include'
    """
    return os.path.join(_core.FOLDER, "include")


def get_cmake_dir() -> str:
    """Find the C++ core's CMake package.

    Returns
    -------
    str
        The value of `gaussadvice_DIR` for `find_package(gaussadvice)`.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> option = f"-Dgaussadvice_DIR={ga.get_cmake_dir()}"
    >>> option.endswith("share/cmake/gaussadvice")
    True
    """
    return os.path.join(_core.FOLDER, "share", "cmake", "gaussadvice")
