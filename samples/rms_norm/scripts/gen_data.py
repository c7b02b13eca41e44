"""Write the inputs and the golden of RMSNorm."""

import os

import numpy as np

np.random.seed(7)
x = np.random.uniform(-3, 3, [32, 100]).astype(np.float16)
gamma = np.random.uniform(0.5, 1.5, [100]).astype(np.float16)

wide = x.astype(np.float32)
squares = wide * wide
rms = np.sqrt(squares.mean(axis=-1, keepdims=True) + 1e-6)
golden = (wide / rms * gamma).astype(np.float16)

os.makedirs("input", exist_ok=True)
os.makedirs("output", exist_ok=True)
x.tofile("input/x.bin")
gamma.tofile("input/gamma.bin")
golden.tofile("output/golden.bin")
