"""The text of a PDF."""

import shutil
import subprocess

import pytest


def pdf_text(path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH: install poppler-utils")
    return subprocess.check_output(["pdftotext", "-raw", path, "-"], encoding="utf-8")
