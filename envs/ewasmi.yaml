# The jobs' environment under `--sdm conda`. ewasmi.post-deploy.sh installs the libraries of requirements.txt.
# Snakemake builds it again when this file changes, so `make pins` keeps their SHA-256 here:
# 016d0127a9db3e1b4922a46dd75e8d05c60bbed6f88ec93feeb357946a5351d4
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
