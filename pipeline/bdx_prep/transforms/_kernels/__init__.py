"""The Numba kernels behind the CWT and the STFT."""
