site_name: netstore
site_description: Statistics for networks made of interactions
strict: true
theme:
  name: readthedocs
  highlightjs: false
hooks: [docs/generate.py]
exclude_docs: |
  *.py
  __pycache__
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: {warnings: false}
            heading_level: 2
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
nav:
  - Getting started: index.md
  - Tutorials:
      - tutorials/trust.md
      - tutorials/organisation.md
      - tutorials/marketplace.md
      - tutorials/routes.md
      - tutorials/what-if.md
      - tutorials/pipeline.md
  - Guides:
      - guides/reading.md
      - guides/networks.md
      - guides/exploring.md
      - guides/forecasting.md
      - guides/sampling.md
      - guides/store.md
      - guides/sessions.md
  - Models:
      - models/index.md
      - models/relational.md
      - models/events.md
      - models/latent.md
      - models/exponential.md
      - models/growth.md
      - models/dynamic.md
  - Reference:
      - reference/commands.md
      - reference/python.md
      - reference/results.md
      - reference/models.md
      - reference/sessions.md
      - glossary.md
  - Project:
      - performance.md
      - architecture.md
      - CHANGELOG.md
      - examples/README.md
