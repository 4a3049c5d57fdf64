# The jobs' environment under `--sdm conda`, at the versions of requirements.txt.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - h5py==3.16.0
      - jinja2==3.1.6
      - markupsafe==3.0.4
      - matplotlib==3.11.2
      - numpy==2.4.6
      - pandas==3.1.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyreadstat==1.3.9
      - python-calamine==0.12.0
      - pyyaml==6.0.5
      - rdata==1.1.0
      - scipy==1.17.1
      - snakemake==9.27.2
      - threadpoolctl==3.8.0
      - tqdm==4.70.2
      - xopen==2.1.0
