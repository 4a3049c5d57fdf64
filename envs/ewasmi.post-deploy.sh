#!/bin/bash
# Jobs must run the very code that planned them, and several installations may share this environment.
# So it holds no copy of the package, and no path: each job finds the code where its own run says it is.
set -euo pipefail
"$CONDA_PREFIX/bin/python" -m pip install --quiet --prefer-binary --requirement "$EWASMI_PINS"
site=$("$CONDA_PREFIX/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
echo 'import os, sys; sys.path.extend(filter(None, [os.environ.get("EWASMI_SOURCE")]))' >"$site/ewasmi.pth"
