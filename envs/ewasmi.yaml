# The jobs' environment under `--sdm conda`. ewasmi.post-deploy.sh installs the libraries of requirements.txt.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
