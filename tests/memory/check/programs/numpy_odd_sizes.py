"""NumPy's vector kernels on arrays that end in the middle of a vector."""

import numpy as np

random = np.random.default_rng(0)
total = 0.0
for dtype in (np.int8, np.int16, np.int64, np.float16, np.float32, np.float64, np.complex64):
    for side in (257, 260, 271):
        a = (random.random((side, side + 2)) * 100).astype(dtype)
        results = [np.sort(a, None), a.argsort(), np.where(a == a[0], a, a * a), a[::-1].copy()]
        results += [np.sqrt(a), np.abs(a).max(0), a.argmax(), np.count_nonzero(a), np.fft.fft(a)]
        if dtype in (np.float32, np.float64, np.complex64):
            square = a @ a.T
            results += [square @ square[0], np.linalg.solve(square + np.eye(side), a)]
        total += sum(float(np.abs(result).astype(np.float64).mean()) for result in results)
print(f"{total:.5g}")
