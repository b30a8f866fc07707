"""graspologic's side of the blockmodel race. It needs NumPy 1, so it runs in an environment of its own.

Given a matrix file and a number of blocks, it fits once for each line of input and answers in JSON.
"""

import json
import sys
import time
import warnings

from graspologic.embed import AdjacencySpectralEmbed
from scipy.sparse import load_npz
from sklearn.cluster import KMeans

warnings.simplefilter("ignore")
matrix, blocks = load_npz(sys.argv[1]).astype(float), int(sys.argv[2])
for line in sys.stdin:
    start = time.perf_counter()
    points = AdjacencySpectralEmbed(
        blocks, algorithm="eigsh", check_lcc=False, svd_seed=int(line)
    ).fit_transform(matrix)
    labels = KMeans(blocks, n_init=1, random_state=int(line)).fit_predict(points)
    print(json.dumps({"seconds": time.perf_counter() - start, "labels": labels.tolist()}), flush=True)
