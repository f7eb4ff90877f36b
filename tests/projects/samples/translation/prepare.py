import os
import random

random.seed(0)
WORDS = {"the": "el", "Cat": "Gato", "small": "pequeño", "tree": "árbol", "eats": "come", "here": "aquí", "sun": "sol"}
os.makedirs("data", exist_ok=True)
with open("data/pairs.tsv", "w", encoding="utf-8") as out:
    for _ in range(80):
        words = random.choices(list(WORDS), k=random.randint(2, 12))
        out.write(f"{' '.join(words)}?\t¿{' '.join(WORDS[word] for word in words)}?\n")
