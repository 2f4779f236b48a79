import pytest
import torch


@pytest.fixture(autouse=True)
def _one_torch_thread():
    """These networks are too small to gain from threads, and lose much on a busy machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)
