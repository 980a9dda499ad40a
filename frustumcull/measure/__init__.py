"""Bench, verify and explain. They return data and print nothing."""
