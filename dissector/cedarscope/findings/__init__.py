"""The pool and its records to findings. Each file in `rules/` raises the findings of one name."""
