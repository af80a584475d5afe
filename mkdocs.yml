site_name: foldwise
site_description: Cross-validation splitters with scikit-learn's indices, far faster
strict: true
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
watch: [README.md, CHANGELOG.md, CONTRIBUTING.md, examples, python]
hooks: [docs/mkdocs_hooks.py]
extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - Start:
      - Choosing a splitter: choosing.md
      - Migrating from scikit-learn: scikit-learn.md
      - Input data: inputs.md
      - Recipes: recipes.md
  - Split:
      - Stratified and grouped splits: balanced.md
      - Time series: time.md
      - Spatial cross-validation: spatial.md
      - Near-duplicates: near-duplicates.md
      - Several group columns: keys.md
      - Large and distributed data: large-data.md
  - Evaluate:
      - Data leakage: checking.md
      - Comparing models: evaluation.md
      - Hyperparameter search: searches.md
      - Confidence intervals: intervals.md
  - Guarantees and benchmarks:
      - Reproducibility: stability.md
      - Unbiased hold-outs: fairness.md
      - Limits: limits.md
      - Performance: performance.md
  - API reference:
      - All public names: api.md
      - api/k-fold.md
      - api/hold-out.md
      - api/balanced.md
      - api/time.md
      - api/groups.md
      - api/exhaustive.md
      - api/large-data.md
      - api/evaluation.md
      - api/searches.md
      - api/audit.md
      - api/base.md
  - Project:
      - CHANGELOG.md
      - CONTRIBUTING.md

theme:
  name: material
  font: false
  icon:
    logo: material/table-split-cell
  features: [navigation.footer, navigation.sections, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: material/weather-night, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: material/weather-sunny, name: Switch to light mode }

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            extensions: [docs/griffe_extension.py]
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            inherited_members: true
            members_order: alphabetical
            merge_init_into_class: true
            line_length: 80
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true
