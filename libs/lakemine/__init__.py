"""Business data mining on Spark: DataFrames in, models and DataFrames out."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use: a served model has no Spark, and --help cannot wait.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
