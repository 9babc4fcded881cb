"""Image segmentation, cosegmentation and descriptors."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from twinwalk import _core
from twinwalk._arrays import as_real_array, is_instance
from twinwalk._types import (
    Array,
    Data,
    Ids,
    ImageLike,
    Path,
    RunOptions,
    Segmentation,
    SegmentOptions,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

ImageCollection = Path | Iterable[ImageLike]
DescriptorType = Literal["photos", "shapes"]


def _normalize_pillow_image(image: Any) -> Any:
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        return image
    if "A" in image.getbands() or "transparency" in image.info:
        return image.convert("RGBA")
    return image.convert("L" if image.mode in ("1", "L") else "RGB")


def _rescale_to_8_bits(array: Array, name: str) -> Array:
    """Rescale pixel values to the range [0, 255]."""
    if array.dtype == np.uint8 or array.size == 0:
        return array
    if array.dtype.kind == "u" and array.itemsize == 2:
        return (array.astype(np.uint32) + 128) // 257
    max_value = 1 if array.dtype.kind in "fb" else 255
    if not 0 <= array.min() <= array.max() <= max_value * 1.001:
        raise ValueError(
            f"{name} has values in [{array.min()}, {array.max()}], expected [0, {max_value}] for "
            f"dtype {array.dtype.name}"
        )
    return np.rint(array * np.float32(255 / max_value))


def _convert_image(image: ImageLike, name: str) -> Any:
    """Return a path unchanged, and convert anything else to uint8 (height, width, channels)."""
    if isinstance(image, (str, os.PathLike)):
        return image
    array = as_real_array(
        _normalize_pillow_image(image) if is_instance(image, "PIL.Image", "Image") else image, name
    )
    if array.ndim == 2:
        array = array[..., None]
    if array.ndim != 3 or array.shape[2] > 4:
        raise ValueError(
            f"{name} has shape {array.shape}, expected (height, width) or "
            "(height, width, channels) with at most 4 channels"
        )
    if array.shape[2] == 2:  # grayscale and alpha
        array = array[..., [0, 0, 0, 1]]
    return np.ascontiguousarray(_rescale_to_8_bits(array, name), dtype=np.uint8)


def _convert_images(images: Iterable[ImageLike], name: str) -> list[tuple[str, Any]]:
    named_images = []
    for i, image in enumerate(images):
        image_name = os.fspath(image) if isinstance(image, (str, os.PathLike)) else f"{name}[{i}]"
        named_images.append((image_name, _convert_image(image, image_name)))
    return named_images


def list_images(folder: Path) -> list[str]:
    """List the image files in a directory, recursively, in the order that other functions use.

    Parameters
    ----------
    folder : str or os.PathLike
        The directory. Hidden files and subdirectories are excluded.

    Returns
    -------
    list of str
        Sorted paths, relative to `folder`.

    Raises
    ------
    ValueError
        If the directory does not exist or contains no image file.
    """
    return _core.list_images(os.fspath(folder))


def segment(
    image: ImageLike,
    segments: int | None = None,
    *,
    detail: float | None = None,
    **options: Unpack[SegmentOptions],
) -> Segmentation:
    """Segment an image into regions.

    Parameters
    ----------
    image : path, PIL.Image.Image or array-like
        An array has shape (height, width) or (height, width, channels), with grayscale, RGB or
        RGBA channels. Floating-point values must be in [0, 1].
    segments : int, optional
        The number of segments, clamped to the number of superpixels. By default it is estimated
        from the image.
    detail : float, optional
        Scales that estimate: a value above 1 gives more segments. Must be positive.
    **options
        See `SegmentOptions`.

    Returns
    -------
    Segmentation
        The segment of each pixel, and the number of segments.

    Raises
    ------
    ValueError
        If `image` cannot be decoded or has an invalid shape or range, or an option is invalid.
    """
    keywords = {"segments": segments, "detail": detail, **options}
    return Segmentation(*_core.segment(_convert_image(image, "image"), keywords))


class SegmentTree:
    """The segmentation hierarchy of one image, computed once and cut at any number of segments.

    Parameters
    ----------
    image : path, PIL.Image.Image or array-like
        An array has shape (height, width) or (height, width, channels), with grayscale, RGB or
        RGBA channels. Floating-point values must be in [0, 1].
    **options
        See `SegmentOptions`.

    Raises
    ------
    ValueError
        If `image` cannot be decoded or has an invalid shape or range, or an option is invalid.
    """

    def __init__(self, image: ImageLike, **options: Unpack[SegmentOptions]) -> None:
        self._tree = _core.segment_tree(_convert_image(image, "image"), options)

    def cut(self, segments: int | None = None, *, detail: float | None = None) -> Segmentation:
        """Cut the hierarchy into segments.

        Parameters
        ----------
        segments : int, optional
            The number of segments, clamped to the number of superpixels. By default it is estimated
            from the image.
        detail : float, optional
            Scales that estimate: a value above 1 gives more segments. Must be positive.

        Returns
        -------
        Segmentation
            The same result as `segment` with these arguments.

        Raises
        ------
        ValueError
            If `segments` or `detail` is not positive.
        """
        return Segmentation(*self._tree.cut({"segments": segments, "detail": detail}))

    @property
    def superpixels(self) -> Ids:
        """The leaf index of each pixel, with shape (height, width)."""
        return self._tree.superpixels()

    @property
    def merges(self) -> list[tuple[int, int, float]]:
        """(first, second, cost) of each merge. Nodes are numbered as in SciPy's linkage matrix."""
        return self._tree.merges()


def _convert_strokes(strokes: Any, name: str) -> Any:
    if isinstance(strokes, np.ndarray) and strokes.ndim == 2 and strokes.dtype.kind in "ifb":
        return np.subtract(strokes > 0, strokes < 0, dtype=np.int8, order="C")
    return None if strokes is None else _convert_image(strokes, name)


def cosegment(
    images: ImageCollection, strokes: Sequence[Any] | None = None, **options: Unpack[RunOptions]
) -> list[Array]:
    """Extract the common foreground of two or more photos.

    Parameters
    ----------
    images : path or iterable
        A directory, or images in any form that `segment` accepts.
    strokes : sequence, optional
        One entry per image: None; a signed array that is positive on the foreground and negative on
        the background; or a drawing in which red and blue mark the background and any other color
        marks the foreground.
    **options
        See `RunOptions`.

    Returns
    -------
    list of numpy.ndarray of bool
        The foreground mask of each image, with shape (height, width).

    Raises
    ------
    ValueError
        If there are fewer than two images, an image is invalid, or `strokes` does not match them.
    """
    if isinstance(images, (str, os.PathLike)):
        images = [os.path.join(images, name) for name in list_images(images)]
    photos = _convert_images(images, "images")
    entries = [None] * len(photos) if strokes is None else strokes
    converted_strokes = [
        _convert_strokes(entry, f"strokes[{i}]") for i, entry in enumerate(entries)
    ]
    return [mask > 0 for mask in _core.cosegment(photos, converted_strokes, options)]


def _make_data(description: _core.Description, is_directory: bool) -> Data:
    values, kind, names, labels, skipped = description
    if skipped and not is_directory:  # skipping would misalign the rows with the input list
        raise ValueError(skipped[0])
    for message in skipped:
        import logging

        logging.getLogger("twinwalk").warning("skipped %s", message)
    return Data(values, kind=kind, names=names, labels=labels if is_directory and labels else None)


@overload
def describe(
    images: ImageCollection,
    *,
    as_: DescriptorType | None = None,
    words: int | None = None,
    **options: Unpack[RunOptions],
) -> Data: ...


@overload
def describe(
    images: ImageCollection,
    queries: ImageCollection,
    *,
    as_: DescriptorType | None = None,
    words: int | None = None,
    **options: Unpack[RunOptions],
) -> tuple[Data, Data]: ...


def describe(
    images: ImageCollection,
    queries: ImageCollection | None = None,
    *,
    as_: DescriptorType | None = None,
    words: int | None = None,
    **options: Unpack[RunOptions],
) -> Data | tuple[Data, Data]:
    """Compute feature vectors of photos, or pairwise distances of silhouettes.

    The visual vocabulary is learned from `images`, so vectors from separate calls are not
    comparable. Pass `queries` in the same call instead.

    Parameters
    ----------
    images : path or iterable
        A directory, or images in any form that `segment` accepts. In a directory, subdirectory
        names are the labels, and unreadable files are skipped with a warning.
    queries : path or iterable, optional
        Query images, which do not affect the result for `images`.
    as_ : {"photos", "shapes"}, optional
        The descriptor type. The default is "shapes" if nearly all sampled images are two-tone.
    words : int, optional
        The size of the visual vocabulary for photos. A vector has 21 values per visual word.
    **options
        See `RunOptions`.

    Returns
    -------
    Data or tuple of (Data, Data)
        The vectors or distances of `images` and, if given, those of `queries`.

    Raises
    ------
    ValueError
        If no image is usable, an image of an iterable is unreadable, or an option is invalid.
    """
    sources = [
        os.fspath(source)
        if isinstance(source, (str, os.PathLike))
        else _convert_images(source, name)
        for name, source in (("images", images), ("queries", queries))
        if source is not None
    ]
    descriptions = _core.describe(sources, {"as_": as_, "words": words, **options})
    results = [
        _make_data(description, isinstance(source, str))
        for description, source in zip(descriptions, sources, strict=True)
    ]
    return results[0] if queries is None else (results[0], results[1])
