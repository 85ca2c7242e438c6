"""Write each layer of a pretrained sentence encoder, on definitions from WordNet, for two tasks.

It needs PyTorch, transformers, and WordNet 3 (Debian's wordnet-base, or give its `data.noun`).
The label is the topic under which WordNet's editors filed the noun. `artifact.npz` sets acts
against artifacts, and `communication.npz` sets them against communications.
"""

import random
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOPICS = {"04": "act", "06": "artifact", "10": "communication"}
ROWS_A_TOPIC = 1000

nouns = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/wordnet/data.noun")
entries = [line.split(" | ") for line in nouns.read_text().splitlines() if line[0].isdigit()]
texts, labels = [], []
for number, topic in TOPICS.items():
    definitions = {text.strip() for head, text in entries if head.split()[1] == number}
    texts += sorted(random.Random(0).sample(sorted(definitions), ROWS_A_TOPIC), key=len)
    labels += [topic] * ROWS_A_TOPIC

tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
batches = []
with torch.inference_mode():
    for first in range(0, len(texts), 16):
        tokens = tokenizer(texts[first : first + 16], padding=True, return_tensors="pt")
        states = torch.stack(model(**tokens, output_hidden_states=True).hidden_states)
        mask = tokens["attention_mask"][:, :, None]
        batches.append((states * mask).sum(dim=2) / mask.sum(dim=1))  # the mean over tokens

embeddings, *blocks = torch.cat(batches, dim=1).numpy()
arrays = {"labels": np.array(labels), "embeddings": embeddings}
arrays |= {f"block {number}": block for number, block in enumerate(blocks, 1)}
for topic in "artifact", "communication":
    rows = np.isin(labels, ["act", topic])
    np.savez(f"{topic}.npz", **{name: array[rows] for name, array in arrays.items()})
