#!/bin/bash
# Jobs must run the very code that planned them, so the environment borrows the package and installs no copy.
set -euo pipefail
"$CONDA_PREFIX/bin/python" -m pip install --quiet --prefer-binary --requirement "$EWASMI_PINS"
site=$("$CONDA_PREFIX/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
printf '%s\n' "$EWASMI_SOURCE" >"$site/ewasmi.pth"
