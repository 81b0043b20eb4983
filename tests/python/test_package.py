"""What holds with no GPU and no framework."""

import inspect
from pathlib import Path
from typing import get_args

import gemmsteps
import numpy as np
import pytest


def test_signature():
    parameters = inspect.signature(gemmsteps.gemm).parameters.values()
    bare = inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])
    assert str(bare) == (
        "(a, b, c=None, *, alpha=1.0, beta=None, bias=None, activation=None, out=None, step='auto', precision=None,"
        " a_scales=None, b_scales=None, out_dtype=None)"
    )


def test_types_are_shipped():
    assert {"py.typed", "_core.pyi"} <= {file.name for file in Path(gemmsteps.__file__).parent.iterdir()}


def test_steps_match_their_declared_type():
    steps = {step["name"]: step for step in gemmsteps.steps()}
    assert next(iter(steps)) == "naive"
    assert set(steps["auto"]["precisions"]) == set(get_args(gemmsteps.Precision))
    assert {step["op"] for step in steps.values()} == {"gemm", "gemv"}
    for step in steps.values():
        assert step.keys() == gemmsteps.Step.__annotations__.keys()
        assert step["available"] == bool(step["available_precisions"])
        assert bool(step["reason"]) == (step["available_precisions"] != step["precisions"])


@pytest.mark.parametrize("a", [np.ones((2, 2)), [[1.0]], None])
def test_host_arrays_are_refused(a):
    with pytest.raises(TypeError, match=r"^a is a .*host memory"):
        gemmsteps.gemm(a, a)
