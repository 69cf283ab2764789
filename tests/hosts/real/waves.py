"""A damped wave in CuPy, with cuFFT, cuBLAS, cuRAND, a sort and a kernel of its own."""

import os

import cupy

damp = cupy.ElementwiseKernel("float64 u, float64 k", "float64 v", "v = u * k + 1e-3 * sin(u)", "damp")
cupy.random.seed(0)
u = cupy.random.standard_normal((256, 256))
mixer = cupy.eye(256) + 1e-4 * cupy.random.standard_normal((256, 256))
for step in range(int(os.environ["STEPS"])):
    u = damp(cupy.fft.irfft2(cupy.fft.rfft2(u) * 0.999) @ mixer, 0.9999)
    if step % 50 == 49:
        print(step, float(u.sum()).hex(), float(cupy.sort(u.ravel())[100]).hex())
