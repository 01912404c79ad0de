"""Exact search: an 8-bit screen with a proven error bound, then float64 scores for what passes."""
