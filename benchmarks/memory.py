"""The peak memory of a script, in a process of its own."""

import subprocess
import sys

# getrusage would report the parent's peak if that were higher; this one restarts at exec.
_REPORT = "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def peak_megabytes(script):
    output = subprocess.check_output([sys.executable, "-c", script + _REPORT], text=True)
    return int(output.split()[-1]) * 1024 / 1e6
