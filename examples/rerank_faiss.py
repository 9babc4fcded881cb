"""Re-rank the results of a faiss index. twinwalk receives neighbor tables, never the vectors.

pip install faiss-cpu scikit-learn
"""

import faiss
import numpy as np
import twinwalk
from sklearn.datasets import load_digits

vectors, labels = load_digits(return_X_y=True)
vectors = vectors.astype(np.float32)
is_query = np.arange(len(vectors)) % 10 == 0
gallery, queries = vectors[~is_query], vectors[is_query]

faiss_index = faiss.IndexFlatL2(gallery.shape[1])
faiss_index.add(gallery)

# Offline: build the graph from the gallery's kNN table.
index = twinwalk.Index(faiss_index.search(gallery, 32))

# Per query batch: re-rank the candidates that faiss returns, and keep the best.
distances, ids = faiss_index.search(queries, 400)
reranked = index.search((distances, ids), top=150)

for method, lists in ("faiss", ids[:, :150]), ("re-ranked", reranked.ids):
    precision = np.mean(labels[~is_query][lists] == labels[is_query, None])
    print(f"{method}: precision at 150 is {precision:.3f}")
