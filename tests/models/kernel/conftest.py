import pytest


@pytest.fixture(params=["cpu", "cuda", "hip"])
def kernel_backend(request, backends):
    """Each backend that runs a model's own kernels, in turn."""
    if not backends[request.param]["available"]:
        pytest.skip(f"{request.param}: {backends[request.param]['detail']}")
    return request.param
