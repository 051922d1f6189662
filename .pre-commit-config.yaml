# The hook runs the same tools as CI, in the environment that the Makefile keeps.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff and mypy
        entry: make lint
        language: system
        types_or: [python, pyi, toml]
        pass_filenames: false
