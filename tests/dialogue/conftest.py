from tests.torch_loop.conftest import _one_torch_thread  # noqa: F401
