"""The columns that name a row's source in a terminal view. They are chosen once, from all of the view's rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

    from hbindex.structure.file_labels import FileLabels

_MAX_BUFFER_BYTES = 1 << 24  # of pages in memory; more go to a temporary file


class SourceColumns:
    """Chooses and formats the columns ``entry``, ``file``, ``model`` and ``chain``.

    Add all rows before formatting any: an input on the last page can make the first page need ``file``.
    """

    def __init__(self, tables: Iterable[pa.Table] = ()) -> None:
        self._sources: set[tuple[str, str | None]] = set()
        self._models: set[int] = set()
        for table in tables:
            self.add_rows(table)

    def add_rows(self, table: pa.Table) -> None:
        """Record the inputs and model numbers that occur in ``table``."""
        self._sources.update(zip(table["entry"].to_pylist(), table["file"].to_pylist(), strict=True))
        self._models.update(table["model"].to_numpy().tolist())

    @cached_property
    def _file_labels(self) -> FileLabels:
        from hbindex.structure.file_labels import build_file_labels

        return build_file_labels(self._sources)

    def get_redundant_names(self) -> list[str]:
        """Return ``entry`` if the inputs can be told apart without it, so that a narrow view may drop it."""
        is_identified_by_file = len(self._file_labels) == len(self._sources)
        return ["entry"] if len(self._sources) == 1 or is_identified_by_file else []

    def format_rows(self, rows: Mapping[str, Sequence[Any]]) -> dict[str, Sequence[Any]]:
        """Return ``entry``; ``file`` if inputs share a name; ``model`` if there are several; and ``chain``."""
        columns = {"entry": rows["entry"]}
        if self._file_labels:
            columns["file"] = [self._file_labels.get(file) for file in rows["file"]]
        if len(self._models) > 1:
            columns["model"] = rows["model"]
        columns["chain"] = rows["chain"]
        return columns


@contextmanager
def buffer_pages(pages: Iterator[pa.Table]) -> Iterator[tuple[SourceColumns, Iterator[pa.Table]]]:
    """Consume one or more ``pages``. Provide their ``SourceColumns``, and an iterator that yields the pages again."""
    import pyarrow as pa

    first_page = next(pages)
    sources = SourceColumns([first_page])
    with SpooledTemporaryFile(_MAX_BUFFER_BYTES) as buffer:
        with pa.ipc.new_stream(buffer, first_page.schema) as writer:
            writer.write_table(first_page.combine_chunks())
            for page in pages:
                sources.add_rows(page)
                writer.write_table(page.combine_chunks())
        buffer.seek(0)
        yield sources, (pa.Table.from_batches([batch]) for batch in pa.ipc.open_stream(buffer))
