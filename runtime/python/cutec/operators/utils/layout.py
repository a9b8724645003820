from enum import Enum, auto

type TupleRank2Or3 = tuple[int, int, int] | tuple[int, int]


class LayoutType(Enum):
    ColumnMajor = auto()
    RowMajor = auto()


def normalized_row_major() -> tuple[int, int, int]:
    return 0, 0, 1


def normalized_col_major() -> tuple[int, int, int]:
    return 0, 1, 0
