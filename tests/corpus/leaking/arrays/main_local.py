"""The leaking list is a local of the main function, and so goes just before the end.

Verdict: growing
Kept by: spectra
"""

import numpy as np


def main() -> None:
    rng = np.random.default_rng(0)
    spectra = []
    for _ in range(300):
        signal = rng.random((8, 20_000))
        spectra.append(np.abs(np.fft.rfft(signal)).mean(axis=0))  # ALLOCATES
    print(len(spectra))


main()
