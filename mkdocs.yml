site_name: semcomm
site_dir: outputs/manual
use_directory_urls: false  # so that the pages open from the disk
theme: readthedocs
hooks: [scripts/manual.py]
markdown_extensions: [tables]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            merge_init_into_class: true
            separate_signature: true
            members: false
