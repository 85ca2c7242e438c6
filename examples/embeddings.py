"""Write made-up embeddings, `embeddings.npy`, and their topics, `topics.npy`, in this folder."""

import numpy as np

random = np.random.default_rng(0)
names = np.array(["art", "law", "sport"])
topics = random.integers(len(names), size=900)
centres = 0.7 * random.standard_normal((len(names), 64))
embeddings = centres[topics] + random.standard_normal((len(topics), 64))

np.save("embeddings.npy", embeddings.astype(np.float32))
np.save("topics.npy", names[topics])
