# All that ehrdrift needs but itself. See docs/cluster.md.
name: ehrdrift
channels:
  - conda-forge
dependencies:
  - python=3.11
  - jinja2>=3.1
  - lightgbm>=4.6
  - matplotlib-base>=3.9
  - numba>=0.61
  - numpy>=2.0
  - openpyxl>=3.1
  - pandas>=2.2.2
  - pillow>=10
  - pyarrow>=17
  - pydantic>=2.11
  - pyreadstat>=1.3.4
  - python-calamine>=0.6.1
  - pyyaml>=6
  - scikit-learn>=1.6.1
  - scipy>=1.15
  - tqdm>=4.66
  - xgboost>=3.0
  - pip
  - pip:
      - duckdb>=2.0.1
      - snakemake>=9.20,<10
