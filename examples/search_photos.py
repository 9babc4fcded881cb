"""Search a directory of photos by their DINOv2 vectors, before and after re-ranking.

    pip install torch torchvision transformers pillow
    python examples/search_photos.py photos/ [--query photos/cats/1.jpg]

If there is one subdirectory per class, the mAP of both rankings is printed too.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
import twinwalk
from PIL import Image, ImageOps
from transformers import AutoImageProcessor, AutoModel

MODEL_NAME = "facebook/dinov2-small"
BATCH_SIZE = 16


def embed_images(files: list[Path]) -> np.ndarray:
    processor = AutoImageProcessor.from_pretrained(MODEL_NAME)
    model = AutoModel.from_pretrained(MODEL_NAME).eval()
    vectors = []
    for start in range(0, len(files), BATCH_SIZE):
        batch = files[start : start + BATCH_SIZE]
        photos = [ImageOps.exif_transpose(Image.open(file)).convert("RGB") for file in batch]
        with torch.inference_mode():
            vectors.append(model(**processor(photos, return_tensors="pt")).pooler_output)
    return torch.cat(vectors).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--query", type=Path, help="the query image")
    parser.add_argument(
        "--vectors", type=Path, help="a .npy file that caches the vectors between runs"
    )
    arguments = parser.parse_args()

    files = [arguments.directory / name for name in twinwalk.list_images(arguments.directory)]
    if arguments.vectors and arguments.vectors.exists():
        vectors = np.load(arguments.vectors)
    else:
        vectors = embed_images(files)
        if arguments.vectors:
            np.save(arguments.vectors, vectors)

    labels = [file.parent.name for file in files]
    if len(set(labels)) > 1:
        before = twinwalk.find_neighbors(vectors, len(files), metric="cosine")
        after = twinwalk.rerank(vectors, top="all", metric="cosine")
        for method, lists in ("plain search", before), ("re-ranked", after):
            print(f"{method}: mAP {100 * twinwalk.evaluate(lists, labels)['map']:.2f}")

    if arguments.query:
        ranking = twinwalk.rerank(
            vectors, queries=embed_images([arguments.query]), top=10, metric="cosine"
        )
        for item, score in zip(ranking.ids[0], ranking.scores[0], strict=True):
            print(f"{score:.4f}  {files[item]}")


if __name__ == "__main__":
    main()
