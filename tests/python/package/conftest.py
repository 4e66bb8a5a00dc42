import libndarray as mx
import numpy as np
import pytest


@pytest.fixture(autouse=True)
def clean_start(tmp_path, monkeypatch):
    """A kernel's failure that nobody read fails the test that caused it."""
    monkeypatch.chdir(tmp_path)
    mx.random.seed(1)
    np.random.seed(1)
    with mx.name.NameManager():
        yield
    mx.nd.waitall()


@pytest.fixture(params=["cpu", "gpu"])
def ctx(request):
    if request.param == "gpu" and mx.context.num_gpus() == 0:
        pytest.skip("there is no OpenCL device")
    return mx.Context(request.param)
