"""The ELM, and the MLP with the solvers that see all rows in each step."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier

from pyneuro import _core
from pyneuro._base import targets
from pyneuro._base.checks import refuse_values
from pyneuro._base.memory import require_room_for_matrix
from pyneuro._base.randomness import draw_seed
from pyneuro._base.scaling import ColumnSummary
from pyneuro._core import distributed
from pyneuro.distributed.blocks import Block, Blocks, on_a_copy, same_columns
from pyneuro.distributed.summaries import WeightedSummary
from pyneuro.nets._mlp_parameters import FULL_BATCH
from pyneuro.nets._problem import Problem, read_problem
from pyneuro.nets._training import GAUSS_NEWTON


@dataclass(frozen=True)
class Survey(Problem):
    """Stands for all rows while a fit is planned and scaled. X and y hold only their extremes."""

    state: dict[str, Any]  # the columns and classes, as the model records them
    count: int
    inputs: WeightedSummary
    outputs: WeightedSummary | None  # of a regressor

    @property
    def n_rows(self) -> int:
        return self.count

    def input_summary(self) -> ColumnSummary:
        return self.inputs.columns

    def target_summary(self) -> ColumnSummary:
        assert self.outputs is not None
        return self.outputs.columns

    def __add__(self, other: "Survey") -> "Survey":
        return replace(
            self,
            X=_extremes(self.X, other.X),
            y=_extremes(self.y, other.y),
            state=same_columns(self.state, other.state),
            count=self.count + other.count,
            inputs=self.inputs + other.inputs,
            outputs=self.outputs and other.outputs and self.outputs + other.outputs,
        )


def _extremes(*tables: Any) -> Any:
    both = np.concatenate(tables)
    return np.array([both.min(0), both.max(0)])


def _total_weight(problem: Problem) -> float:
    return float(problem.n_rows if problem.weight is None else problem.weight.sum())


def _survey_block(block: Block, model: Any, classes: Any) -> Survey:
    if sparse.issparse(block.X):
        raise ValueError("On Dask, networks take dense blocks only.")

    def read(twin: Any) -> Problem:
        problem = read_problem(twin, block.X, block.y, block.weight, classes=classes)
        if not np.isfinite(_extremes(problem.X)).all():
            refuse_values(twin, problem.X)
        return problem

    def weighted(summary: ColumnSummary) -> WeightedSummary:
        return WeightedSummary(summary, np.full(len(summary.mean), _total_weight(problem)))

    state, problem = on_a_copy(model, read)
    inputs = weighted(problem.input_summary())
    outputs = None if is_classifier(model) else weighted(problem.target_summary())
    X, y = np.array([inputs.columns.low, inputs.columns.high]), _extremes(problem.y)
    return Survey(X, y, problem.n_outputs, None, None, state, problem.n_rows, inputs, outputs)


def _survey(draft: Any, blocks: Blocks) -> tuple[Survey, dict[str, Any]]:
    """Records the columns and classes on the model. Also gives the parameters for the workers."""
    classes, totals = blocks.classes() if is_classifier(draft) else (None, None)
    changes: dict[str, Any] = {"random_state": 0}  # they draw nothing
    if getattr(draft, "class_weight", None) == "balanced" and classes is not None:
        factors = targets.class_weights("balanced", classes, np.arange(len(classes)), totals)
        changes["class_weight"] = dict(zip(classes.tolist(), factors, strict=True))
    survey: Survey = blocks.reduce(
        _survey_block, Survey.__add__, _for_workers(draft, changes), classes
    )
    vars(draft).update(survey.state, _seed_=draw_seed(draft.random_state))
    return survey, changes


def _for_workers(draft: Any, changes: dict[str, Any]) -> Any:
    twin = object.__new__(type(draft))
    vars(twin).update(vars(draft), **changes)
    return twin


def _read(block: Block, model: Any) -> Problem:
    return read_problem(_for_workers(model, {}), block.X, block.y, block.weight, resume=True)


def _hidden_moments(block: Block, model: Any) -> Any:
    return model._accumulate(_read(block, model))


def fit_elm(draft: Any, blocks: Blocks) -> None:
    draft._require_room()
    survey, changes = _survey(draft, blocks)
    if draft.alpha == 0 and draft.n_hidden == survey.n_rows:
        raise ValueError("Interpolating the rows needs them all in one place. Call fit instead.")
    draft._draw_hidden_layer(survey, False)
    moments = blocks.reduce(_hidden_moments, np.add, _for_workers(draft, changes))
    draft._set_output_layer(draft._solve(moments))


def _sum_over(block: Block, model: Any, weights: Any, loss: dict[str, Any], curvature: bool) -> Any:
    """The loss and its gradient, or the Gauss-Newton matrix's upper triangle, summed over rows."""
    problem = _read(block, model)
    network = _core.Network(model._sizes_, model._activation_)
    job = weights, problem.native_for(model), _core.TrainOptions(alpha=0, **loss)
    mean = (
        distributed.curvature(network, *job)
        if curvature
        else np.hstack(network.loss_and_gradient(*job))
    )
    return mean * _total_weight(problem)


def fit_mlp(draft: Any, blocks: Blocks) -> None:
    if draft.solver not in FULL_BATCH:
        raise ValueError(
            f"solver={draft.solver!r} needs the rows in one place. On Dask, use 'lm', 'bayes', "
            "'lbfgs', 'scg' or 'rprop'."
        )
    for name in ("early_stopping", "warm_start"):
        if getattr(draft, name):
            raise ValueError(f"{name}=True is not offered on Dask.")
    if draft.loss in ("huber", "quantile") and draft.scale is not None:
        raise ValueError(
            f"loss={draft.loss!r} scales by quantiles, so on Dask it needs scale=None."
        )
    survey, changes = _survey(draft, blocks)
    plan = draft._plan(survey)
    draft._prepare(survey, plan, False)
    network, weights = (
        _core.Network(draft._sizes_, draft._activation_),
        draft._weights_.astype(float),
    )
    if draft.solver in GAUSS_NEWTON:
        need = f"Levenberg-Marquardt on {network.size:,} weights"
        require_room_for_matrix(network.size, 5, need, "Use solver='lbfgs'.")
    loss = {name: plan.options[name] for name in ("loss", "loss_parameter")}
    model = _for_workers(draft, changes | {"_weights_": None})

    def sums(at: Any, curvature: bool) -> Any:
        return blocks.reduce(_sum_over, np.add, model, at, loss, curvature)

    size = survey.n_rows, survey.inputs.weight[0]
    draft._run(
        lambda options, report: distributed.train(network, weights, *size, sums, options, report),
        plan,
        None,
    )
    draft._weights_ = weights.astype(plan.dtype)
    draft._warn_if_unfinished(plan)
