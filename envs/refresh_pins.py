"""Pin the latest release of each library, and make those the lower bounds: `make pins`."""

import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEADER = "# The versions that the tests ran with. `make` installs these, and `make pins` refreshes them.\n"


def latest() -> dict[str, str]:
    """The version that pip would install today of each library, the indirect ones too."""
    options = ["--dry-run", "--ignore-installed", "--prefer-binary", "--only-final=:all:", "-q", "--report=-"]
    command = [sys.executable, "-m", "pip", "install", *options, f"{ROOT}[test,lint]"]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    packages = [item["metadata"] for item in report["install"] if not item["is_direct"]]
    return {re.sub(r"[-_.]+", "-", package["name"]).lower(): package["version"] for package in packages}


def main() -> None:
    versions, project = latest(), ROOT / "pyproject.toml"
    pins = "".join(f"{name}=={version}\n" for name, version in sorted(versions.items()))
    (ROOT / "envs/requirements.txt").write_text(HEADER + pins)
    conda, checksum = ROOT / "envs/ewasmi.yaml", hashlib.sha256((HEADER + pins).encode()).hexdigest()
    conda.write_text(re.sub("[0-9a-f]{64}", checksum, conda.read_text()))
    bound = re.compile(r'"([\w-]+)>=[\w.]+')
    project.write_text(bound.sub(lambda match: f'"{match[1]}>={versions[match[1]]}', project.read_text()))


if __name__ == "__main__":
    main()
