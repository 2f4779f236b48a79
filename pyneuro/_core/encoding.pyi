from typing import Any

from numpy.typing import NDArray

from pyneuro._core import BlockStep

def expand(
    kind: NDArray[Any], source: NDArray[Any], constants: NDArray[Any], inputs: int
) -> BlockStep: ...
def spell_numbers(values: NDArray[Any]) -> list[str]: ...
