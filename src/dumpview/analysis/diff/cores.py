"""The tiles of one checkpoint, core by core."""

from functools import cached_property

import numpy as np

from dumpview.model.batch import TensorRows
from dumpview.model.columns import Ints, index_of_each, ints, ranks_in_groups


class Cores:
    """For rows in dump order. The cores are numbered as they appear."""

    def __init__(self, rows: TensorRows) -> None:
        opens = np.flatnonzero(np.diff(rows.shared_index, prepend=-1))
        cores = [rows.shared_fields[index].core for index in rows.shared_index[opens].tolist()]
        numbers = index_of_each(cores)
        numbered = ints([numbers[core] for core in cores])
        self.names = list(numbers)
        self.of_row = np.repeat(numbered, np.diff(opens, append=len(rows)))
        self.first_rows = opens[np.unique(numbered, return_index=True)[1]]

    @cached_property
    def index_in_core(self) -> Ints:
        """For each tile, how many its core had dumped before."""
        return ranks_in_groups(self.of_row)

    def earliest_first(self, tiles: Ints) -> Ints:
        """These rising row numbers by turn, and then by core."""
        return tiles[np.argsort(self.index_in_core[tiles], kind="stable")]
