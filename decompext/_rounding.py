"""The settings with which every x86-64 Linux machine that has AVX2 rounds alike.

OpenBLAS, numpy and Numba each choose their code by the processor. Their sums then differ in the last digit, and
dictionary learning magnifies that. The package leaves them to choose the fastest code. `python -m reproduce` gives
them these settings, which they read once, when they are imported.
"""

import os
import platform

# Numba tunes its loops for AMD's Zen 3, but without the instructions that Intel's first AVX2 processors may lack.
_BEYOND_AVX2 = (
    "adx aes clflushopt clwb clzero fsrm mwaitx pku prfchw rdpid rdpru rdseed sha sse4a vaes vpclmulqdq wbnoinvd "
    "xsavec xsaves"
)
SETTINGS = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "znver3",
    "NUMBA_CPU_FEATURES": ",".join(f"-{feature}" for feature in _BEYOND_AVX2.split()),
}
_NEEDED = ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")


def is_supported() -> bool:
    """Whether this machine can run the code that the settings ask for."""
    from llvmlite.binding import get_host_cpu_features

    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return False
    features = get_host_cpu_features()
    return all(features.get(name) for name in _NEEDED)


def apply_settings() -> None:
    """For libraries that are yet to be imported, and for child processes. A variable that is already set is left."""
    if is_supported():
        for name, value in SETTINGS.items():
            os.environ.setdefault(name, value)


def current_settings() -> dict[str, str]:
    """Those of the four variables that are set, whoever set them."""
    return {name: os.environ[name] for name in SETTINGS if name in os.environ}
