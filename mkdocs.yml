# Zensical builds this, from the files that docs/gather_pages.py lays out.
site_name: ICEM Guard
docs_dir: build/pages
site_dir: build/site
strict: true

nav:
  - Start:
      - Overview: README.md
      - docs/tutorial.md
      - docs/workbench.md
  - Classify and reply:
      - docs/rules.md
      - docs/chain.md
      - docs/replies.md
      - docs/training.md
      - docs/evaluation.md
  - Guard an agent:
      - docs/guard-tutorial.md
      - docs/guards.md
      - docs/agents.md
      - docs/adapters.md
  - Deploy:
      - docs/deployment.md
      - docs/models.md
      - docs/speed.md
  - Reference:
      - docs/guard-language.md
      - docs/data-files.md
      - docs/reading.md
      - docs/api.md
      - docs/results.md
      - docs/paper.md
      - docs/architecture.md

theme:
  # The site loads no font from another host.
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            # The last four are pydantic's setting, and a model's inner parts.
            filters: ["!^_", "^__init__$", "!^(model_config|reader|decider|overlay)$"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
