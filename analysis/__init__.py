"""Decisions, statistics, tables and the report. Reads shards, never images."""
