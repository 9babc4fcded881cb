"""Label 1,797 handwritten digits from two labeled examples per class.

pip install scikit-learn
"""

import numpy as np
import twinwalk
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

vectors, true_labels = load_digits(return_X_y=True)
known = {row: digit for digit in range(10) for row in np.flatnonzero(true_labels == digit)[:2]}

baseline = KNeighborsClassifier(1).fit(vectors[list(known)], list(known.values()))
print(f"1-NN baseline: accuracy is {baseline.score(vectors, true_labels):.3f}")

result = twinwalk.label(vectors, known)
print(f"twinwalk: accuracy is {np.mean(result.labels == true_labels):.3f}")
print("lowest confidence, label next: rows", *np.argsort(result.confidence)[:5])
