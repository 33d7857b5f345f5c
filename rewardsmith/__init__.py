"""Build versioned, decontaminated reward-model benchmarks.

`__init__.pyi` lists the whole public interface. Each name is imported on first use, so that
importing the package loads neither Beam nor torch.
"""

import lazy_loader

from rewardsmith import deadlock

deadlock.avoid_on_dask()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
