"""What the parts on torch share: devices, the training loop, and files without pickle."""

from pyneuro._base.extras import import_extra

import_extra("torch", "torch")
