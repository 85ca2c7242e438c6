"""Write `layers.npz`: two made-up rings, their labels, and three layers of a random network."""

import numpy as np

random = np.random.RandomState(0)
labels = np.arange(400) % 2
angles = random.uniform(0, 2 * np.pi, len(labels))
radii = 1 + labels + random.uniform(-0.4, 0.4, len(labels))
layers = {"input": radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])}
values = layers["input"]
for name, width in {"first": 6, "second": 40, "third": 60}.items():
    weights = random.standard_normal((values.shape[1], width)) / np.sqrt(values.shape[1])
    values = np.tanh(values @ weights + random.standard_normal(width))
    layers[name] = values.astype(np.float32)
np.savez("layers.npz", labels=labels, **layers)
