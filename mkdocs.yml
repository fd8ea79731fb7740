site_name: lineal
site_description: R's lm() for Python
use_directory_urls: false  # so that the built pages open from a folder
exclude_docs: "*.py*"

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [style.css]

nav:
  - Getting started: index.md
  - From R and statsmodels: coming-from-r.md
  - Worked examples:
      - observational-data.md
      - experiment.md
      - event-study.md
      - textbook.md
  - Fitting:
      - formulas.md
      - glm.md
      - panels.md
      - files.md
      - large-data.md
      - groups.md
  - After the fit:
      - summaries.md
      - prediction.md
      - robust-errors.md
      - diagnostics.md
      - comparing-models.md
      - tests-and-effects.md
      - effects.md
      - plots.md
      - explain.md
      - saved-fits.md
  - Look-up:
      - command-line.md
      - datasets.md
      - reference.md
  - How it works:
      - accuracy.md
      - performance.md
      - architecture.md

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 4

plugins:
  - search:
      separator: '[\s\-,:=()\[\]"/`]+|\.(?!\d)'  # so that a call in code is found by its name
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            extensions: [docs/fences.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 80
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
