"""The learners that need one pass: Bayes classifiers and term selection."""

from typing import Any

from pyneuro._base.targets import require_two_classes
from pyneuro.distributed.blocks import Block, Blocks, on_a_copy, same_columns

Recorded = tuple[dict[str, Any], Any]  # what a block showed of the columns, and its statistics


def _merge(first: Recorded, second: Recorded) -> Recorded:
    return same_columns(first[0], second[0]), first[1].merge(second[1])


def _sum_for_bayes(block: Block, model: Any, classes: Any) -> Recorded:
    return on_a_copy(model, lambda m: m._accumulate(block.X, block.y, block.weight, False, classes))


def fit_bayes(draft: Any, blocks: Blocks) -> None:
    state, statistics = blocks.reduce(_sum_for_bayes, _merge, draft, blocks.classes()[0])
    vars(draft).update(state)
    draft._solve(statistics)


def _count_terms(block: Block, model: Any) -> Recorded:
    if block.weight is not None:
        raise ValueError("TermSelector takes no sample_weight.")
    return on_a_copy(model, lambda twin: twin._accumulate(block.X, block.y, False))


def fit_terms(draft: Any, blocks: Blocks) -> None:
    state, counts = blocks.reduce(_count_terms, _merge, draft)
    vars(draft).update(state)
    draft._solve(counts)
    require_two_classes(draft.classes_)
