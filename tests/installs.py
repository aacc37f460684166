"""The package as users get it: built into a wheel, and installed away from the checkout."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from studies import ROOT

PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")


def install(source, target):
    subprocess.run([*PIP, "install", *OFFLINE, "--target", target, source], check=True)
    return Installed(target)


def install_wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT], check=True)
    [wheel] = folder.glob("*.whl")
    return install(wheel, folder / "site")


def offline_prefix():
    """A command that runs another with no network, where the system allows it."""
    command = ["unshare", "--net", "--map-root-user"]
    try:
        return [] if subprocess.run([*command, "true"], capture_output=True).returncode else command
    except FileNotFoundError:
        return []


@dataclass
class Installed:
    site: Path

    def run(self, folder, *command):
        paths = {"PYTHONPATH": str(self.site), "PATH": f"{self.site / 'bin'}:{os.environ['PATH']}"}
        return subprocess.run(
            [*offline_prefix(), *command],
            cwd=folder,
            env=os.environ | paths,
            capture_output=True,
            text=True,
        )
