"""Skipping a test for want of a program, which CI does not allow."""

import os

import pytest


def need(found, what):
    if not found:
        (pytest.fail if os.environ.get("KMEANS_SQL_TEST_STRICT") else pytest.skip)(f"needs {what}")
    return found
