"""Which cells of an intersection to withhold, so that subtraction gives no small one back."""

import numpy as np

from forwhom.tallies.mass import Flags, Floats


def cells_to_withhold(sizes: Floats, min_size: int) -> Flags:
    """The small cells of a two-way table whose margins are published, and the neighbours that hide them."""
    filled = sizes > 0
    small = filled & (sizes < min_size)
    withheld = small.copy()
    while neighbours := _for_thin_lines(sizes, withheld, min_size) or _for_solvable(sizes, small, withheld):
        withheld[tuple(np.transpose(neighbours))] = True
    return withheld


def _for_thin_lines(sizes: Floats, withheld: Flags, min_size: int) -> list[tuple[int, int]]:
    """A line's margin gives the sum of its withheld cells, so these must be several, and not few cases."""
    for table, hidden, order in ((sizes, withheld, 1), (sizes.T, withheld.T, -1)):
        spare = np.where(hidden | (table == 0), np.inf, table)
        is_thin = hidden.any(1) & ((hidden.sum(1) == 1) | ((table * hidden).sum(1) < min_size))
        lines = np.flatnonzero(is_thin & np.isfinite(spare).any(1))
        if lines.size:
            return [(int(line), int(spare[line].argmin()))[::order] for line in lines]  # type: ignore[misc]
    return []


def _for_solvable(sizes: Floats, small: Flags, withheld: Flags) -> list[tuple[int, int]]:
    """The margins are equations in the withheld cells. A cell that they fix has leverage one."""
    if not small.any():
        return []
    height = len(sizes)
    links = withheld.astype(np.float64)
    inverse = np.linalg.pinv(
        np.block([[np.diag(links.sum(1)), -links], [-links.T, np.diag(links.sum(0))]]),
        hermitian=True,
        rcond=1e-10,
    )
    spare = np.where(withheld | (sizes == 0), np.inf, sizes)
    for row, column in np.argwhere(small):
        potential = inverse[row] - inverse[height + column]
        if potential[row] - potential[height + column] < 1 - 1e-6:
            continue
        # The cell is the only link between two parts of the table. Add a second one, or else widen a part.
        near, far = (np.isclose(potential, potential[end], atol=1e-7) for end in (row, height + column))
        across = np.outer(near[:height], far[height:]) | np.outer(far[:height], near[height:])
        leaving = (near[:height, None] ^ near[height:]) | (far[:height, None] ^ far[height:])
        for allowed in (across, leaving):
            if np.isfinite(spare[allowed]).any():
                row, column = np.unravel_index(np.where(allowed, spare, np.inf).argmin(), spare.shape)
                return [(int(row), int(column))]
    return []
