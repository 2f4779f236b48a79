import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import pyneuro
from pyneuro import _core

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or importing ONNX Runtime starts its reporter

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(params=_core.available_isas())
def isa(request):
    """Runs a test on every level of kernels that this CPU has."""
    before = _core.active_isa()
    _core.set_isa(request.param)
    yield request.param
    _core.set_isa(before)


@pytest.fixture(autouse=True)
def _default_threads():
    yield
    pyneuro.set_num_threads(None)


@pytest.fixture
def public_data():
    if not os.environ.get("PYNEURO_DATA"):
        pytest.skip("PYNEURO_DATA does not name the folder of public data sets")
    return Path(os.environ["PYNEURO_DATA"])
