"""Composite PTransforms over shards. Each is a thin shell around plain functions."""

import logging

# Importing Beam warns about absent BigQuery clients, which nothing here uses, and by warning it
# installs a root log handler. A handler that is already there prevents both.
_silence = logging.NullHandler()
logging.getLogger().addHandler(_silence)
try:
    import apache_beam  # noqa: F401
finally:
    logging.getLogger().removeHandler(_silence)
