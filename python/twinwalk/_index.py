"""A collection that answers queries."""

from __future__ import annotations

import os
import pathlib
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from twinwalk import _core
from twinwalk._arrays import as_array, as_id_vector
from twinwalk._inputs import Keywords, convert_input, pop_data_options
from twinwalk._types import (
    Data,
    DataLike,
    DataOptions,
    Ids,
    Path,
    Ranking,
    RunOptions,
    Top,
    WalkOptions,
)

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

KeyKind = Literal["name", "row"]


class _KeyKindError(ValueError):
    """The kind of a key is ambiguous or invalid, as opposed to the key being absent."""


class Index:
    """A collection that answers new queries, grows and shrinks.

    It is built from vectors, which are copied, or from distances, similarities or a neighbor
    table. An item's row number and name never change. Any number of threads may search while
    another adds or removes. An index pickles, and its files are those of `twinwalk index`.

    In `remove`, `search_items` and `contains`, a string is a name and an integer is a row number,
    such as `add` and the searches return. If any name is a number, an integer could be either, and
    raises ValueError unless `by="name"` or `by="row"` is given.

    Parameters
    ----------
    data
        The items.
    names
        A distinct name for each item.
    **options
        See `WalkOptions` and its base classes.

    Raises
    ------
    ValueError
        If the data, a name or an option is invalid.
    """

    def __init__(
        self, data: DataLike, *, names: Iterable[str] | None = None, **options: Unpack[WalkOptions]
    ) -> None:
        items = convert_input(data, "data", pop_data_options(options))
        self._initialize(_core.build_index(items, _get_names(names, data), options))

    def _initialize(self, index: _core.Index) -> Self:
        self._index = index
        self._update_lock = threading.Lock()
        self._save_lock = threading.Lock()
        self._numeric_name_cache = (0, False)
        return self

    def _replace_index(self, changed: _core.Index) -> None:
        # Another thread may have saved the previous version while `changed` was computed.
        with self._save_lock:
            changed.copy_origin(self._index)
            self._index = changed

    @classmethod
    def load(cls, path: Path) -> Self:
        """Open a .twx file. Its vectors are mapped, not read."""
        return cls.__new__(cls)._initialize(_core.open_index(path))

    @classmethod
    @contextmanager
    def update(cls, path: Path) -> Iterator[Self]:
        """Load the .twx file at `path` for a `with` block, and save it when the block ends.

        The file's write lock is held throughout, so other writers wait and no change is lost.
        If the block raises an exception, the file is unchanged.

            with twinwalk.Index.update("items.twx") as index:
                index.add(vectors)
        """
        path = pathlib.Path(os.fsdecode(path)).absolute()  # the block may change directory
        transaction = _core.IndexTransaction(path)
        try:
            index = cls.load(path)
            yield index
            with index._update_lock:
                transaction.commit(index._index)
        finally:
            transaction.release()

    def save(self, path: Path, *, overwrite: bool = False) -> None:
        """Write a .twx file, which replaces any file at `path` atomically.

        Raises RuntimeError, and writes nothing, if this index was loaded from or saved to that
        file and another writer has changed it since. Load it again and repeat the change, or use
        `Index.update`; `overwrite=True` discards the other writer's changes instead. A copied or
        unpickled index counts as another writer.
        """
        with self._save_lock:
            self._index.save(path, {"overwrite": overwrite})

    def search(
        self,
        queries: DataLike,
        top: Top = _core.TOP,
        *,
        plain: bool = False,
        expand: bool = False,
        **options: Unpack[DataOptions],
    ) -> Ranking:
        """Rank the items for out-of-sample queries.

        Parameters
        ----------
        queries
            Vectors, distances to the items, or the neighbor lists that another index returned. A
            single vector gives a result of one row.
        top
            The length of each list, or "all". It is clamped to the number of candidates.
        plain
            Skip the diffusion, and score by negated distance.
        expand
            Rank all items for a query that is given as a neighbor list. By default only the items
            on its list are ranked, and a query with fewer than others is padded with -1.
        **options
            See `DataOptions`. The metric is the index's.

        Returns
        -------
        Ranking
            Row numbers and scores, a row for each query, best first.

        Raises
        ------
        ValueError
            If the queries' kind, metric or shape conflicts with the items.
        """
        query_input = self._convert_rows(queries, "queries", pop_data_options(options))
        keywords = {"top": top, "plain": plain, "expand": expand, **options}
        return Ranking(*self._index.search(query_input, keywords))

    def search_items(
        self,
        items: Any,
        top: Top = _core.TOP,
        *,
        plain: bool = False,
        by: KeyKind | None = None,
        **options: Unpack[RunOptions],
    ) -> Ranking:
        """Rank the other items for stored ones.

        Parameters
        ----------
        items, by
            Row numbers or names, and which of the two they are; see `Index`.
        top, plain, **options
            As in `search`.

        Returns
        -------
        Ranking
            Row numbers and scores, a row for each of `items`, best first.

        Raises
        ------
        ValueError
            If an item is absent, or a key is ambiguous.
        """
        keywords = {"top": top, "plain": plain, **options}
        return Ranking(*self._index.search_items(self._resolve_keys(items, by), keywords))

    def add(
        self, data: DataLike, *, names: Iterable[str] | None = None, **options: Unpack[DataOptions]
    ) -> Ids:
        """Add items.

        Parameters
        ----------
        data
            Vectors or, for an index without vectors, the new items' neighbor lists, distances or
            similarities.
        names
            A new name for each item, if the index has names.
        **options
            See `DataOptions`. The metric is the index's.

        Returns
        -------
        numpy.ndarray
            The row numbers of the new items.

        Raises
        ------
        ValueError
            If `data` does not fit the items, or a name is missing or in use.
        """
        items = self._convert_rows(data, "data", pop_data_options(options))
        with self._update_lock:
            first = self._index.slots()
            self._replace_index(self._index.with_items(items, _get_names(names, data), options))
            return np.arange(first, self._index.slots(), dtype=np.int32)

    def remove(
        self, items: Any, *, by: KeyKind | None = None, **options: Unpack[RunOptions]
    ) -> None:
        """Remove items, given by row number or by name; see `Index`. Rows are never reused.

        Raises ValueError, and removes nothing, if any of `items` is absent or already removed.
        """
        with self._update_lock:
            self._replace_index(self._index.without_items(self._resolve_keys(items, by), options))

    @property
    def names(self) -> list[str]:
        """Names by item number, those of removed items included; empty if the items have none."""
        return self._index.names()

    def info(self) -> dict[str, Any]:
        """Return the sizes, the settings and the graph's diagnostics."""
        return self._index.info()

    def contains(self, item: int | str, *, by: KeyKind | None = None) -> bool:
        """Return whether the index holds `item`, a row number or a name; see `Index`."""
        try:
            return self._index.contains(self._resolve_keys(item, by).item())
        except _KeyKindError as error:
            raise ValueError(f"{error} in Index.contains") from None
        except ValueError:
            return False

    def _convert_rows(self, data: DataLike, name: str, data_options: Keywords) -> _core.Input:
        """Convert queries or new items, whose metric must not conflict with the index's."""
        metric = (data.metric if isinstance(data, Data) else None) or data_options.get("metric")
        if metric not in (None, self._index.metric()):
            raise ValueError(f"metric is {metric!r}, but the index has {self._index.metric()!r}")
        return convert_input(data, name, data_options, True)

    def _has_numeric_name(self) -> bool:
        # Names are only ever appended, so the row count identifies the cached result.
        index, (row_count, result) = self._index, self._numeric_name_cache
        if row_count != index.slots():
            result = index.has_numeric_name()
            self._numeric_name_cache = index.slots(), result
        return result

    def _resolve_keys(self, items: Any, by: KeyKind | None) -> Ids:
        """Return the row numbers of `items`, whose keys must all be of one kind."""
        if by not in (None, "name", "row"):
            raise _KeyKindError(f"by is {by!r}; it must be 'name' or 'row'")
        if isinstance(items, (set, frozenset)):
            items = sorted(items, key=lambda key: (isinstance(key, str), key))
        array = as_array(items, "items")
        is_text = array.dtype.kind in "UOT"
        if is_text:  # NumPy converts the integers in a mixed list to strings
            keys = np.asarray(items, dtype=object).ravel().tolist()
            string_count = sum(isinstance(key, str) for key in keys)
            if string_count == 0:
                array, is_text = np.asarray(keys), False
            elif by is None and string_count < len(keys):
                raise _KeyKindError("items mixes strings and numbers; pass keys of one kind")
        if by == "name" or (by is None and is_text):
            row_by_name = {name: row for row, name in enumerate(self.names)}
            try:
                return as_id_vector([row_by_name[str(key)] for key in array.ravel()], "items")
            except KeyError as missing:
                raise ValueError(f"the index has no item named {missing}") from None
        if by is None and array.size and array.dtype != bool and self._has_numeric_name():
            raise _KeyKindError(
                f"{array.flat[0]} could be a name or a row number, because the index has numeric "
                "names; choose with by='name' or by='row'"
            )
        return as_id_vector(array, "items")

    def __len__(self) -> int:
        return self._index.size()

    def __contains__(self, item: int | str) -> bool:
        return self.contains(item)

    def __repr__(self) -> str:
        return f"<twinwalk.Index of {len(self)} items>"

    def __getstate__(self) -> tuple[bytes, list[tuple[bytes, int]]]:
        index = self._index
        return index.to_bytes(), index.file_versions()

    def __setstate__(self, state: bytes | tuple[bytes, list[tuple[bytes, int]]]) -> None:
        serialized, file_versions = (state, []) if isinstance(state, bytes) else state
        self._initialize(_core.index_from_bytes(serialized))
        for path, checksum in file_versions:
            self._index.record_file_version(path, checksum)


def _get_names(names: Iterable[str] | None, data: DataLike) -> list[str]:
    if names is None:
        return list(data.names) if isinstance(data, Data) and data.names is not None else []
    return [names] if isinstance(names, str) else list(names)
