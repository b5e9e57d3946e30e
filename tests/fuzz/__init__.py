"""Fuzz targets for every parser. `python -m fuzz` runs them under atheris; see docs/limits.md."""
