"""Beam transforms. Those in `__all__` work in any pipeline, on dictionaries or Arrow batches."""

import logging

import lazy_loader

# Importing Beam warns about absent BigQuery clients, which nothing here uses, and by warning it
# installs a root log handler. A handler that is already there prevents both.
_silence = logging.NullHandler()
logging.getLogger().addHandler(_silence)
try:
    import apache_beam  # noqa: F401
finally:
    logging.getLogger().removeHandler(_silence)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
