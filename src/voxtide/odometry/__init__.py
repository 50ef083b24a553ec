"""Poses from the scans themselves."""
