"""Loading of data and label files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from twinwalk import _core
from twinwalk._types import Data, LoadOptions, Neighbors, Path

if TYPE_CHECKING:
    from typing_extensions import Unpack


def make_csr_array(components: _core.Sparse) -> Any:
    """Build a `scipy.sparse.csr_array` from (values, column indices, row offsets, shape)."""
    from scipy.sparse import csr_array

    values, columns, offsets, shape = components
    return csr_array((values, columns, offsets.astype(int)), shape=shape)


def read_file(path: Path, options: Any, copy: bool) -> Data:
    """Read `path`. Unless `copy` is set, the arrays may be memory-mapped and alias the file."""
    contents = _core.load(path, options)
    values, float64_values = contents["values"], contents["float64_values"]
    if float64_values is not None and (
        not copy or (len(float64_values) > 1 and (float64_values != values).any())
    ):
        values = float64_values
    values, ids = (
        array.copy() if copy and array is not None else array for array in (values, contents["ids"])
    )
    if "sparse" in contents:
        values = make_csr_array(contents["sparse"])
    elif ids is not None:
        values = ids if values is None else Neighbors(values, ids)
    kind = options.get("kind")
    return Data(
        values,
        kind=contents.get("kind", kind) if kind in (None, "neighbors") else kind,
        squared=contents["squared"] or None,
        names=contents["names"] or None,
        labels=contents["labels"] or None,
        columns=contents["columns"] or None,
        source=contents["source"],
    )


def load(path: Path, **options: Unpack[LoadOptions]) -> Any:
    """Load the numeric contents of a file, in any format that the command line reads.

    Pickles are never loaded.

    Parameters
    ----------
    path : str or os.PathLike
        The file. "FILE:NAME" selects an array in a .mat or .npz file.
    **options
        See `LoadOptions`.

    Returns
    -------
    numpy.ndarray, scipy.sparse.csr_array or Data
        A float32 matrix, a sparse array, or int32 row indices if ``kind="neighbors"``. A neighbor
        table with distances or similarities is returned as a `Data`, which records their kind.
        Rows with an offset so large that float32 would lose their differences are float64.

    Raises
    ------
    ValueError
        If the file is missing, malformed or ambiguous, or an option is invalid.
    """
    data = read_file(path, options, copy=True)
    return data if isinstance(data.values, tuple) else data.values


def load_data(path: Path, **options: Unpack[LoadOptions]) -> Data:
    """Load a file as `load` does, together with its metadata.

    Parameters
    ----------
    path : str or os.PathLike
        The file. "FILE:NAME" selects an array in a .mat or .npz file.
    **options
        See `LoadOptions`.

    Returns
    -------
    Data
        The values, with the item names, labels and column names that the file contains.

    Raises
    ------
    ValueError
        If the file is missing, malformed or ambiguous, or an option is invalid.
    """
    return read_file(path, options, copy=True)


def load_labels(
    path: Path, names: Sequence[str] | None = None, *, by: Literal["name", "row"] | None = None
) -> list[str]:
    """Load one label per item.

    Parameters
    ----------
    path : str or os.PathLike
        The label file.
    names : sequence of str, optional
        The item names that lines of the form ``name:class`` refer to.
    by : {"name", "row"}, optional
        Whether the file's keys are names or row numbers, unless their column has the header
        ``name`` or ``row``. The default is "name" if any of `names` is a number.

    Returns
    -------
    list of str
        The label of each item, or "" for an unlabeled item.

    Raises
    ------
    ValueError
        If the file is missing or malformed, or does not match `names`.
    """
    return _core.read_labels(path, [] if names is None else list(names), {"by": by})
