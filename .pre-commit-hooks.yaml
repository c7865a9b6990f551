- id: foresail-check
  name: foresail check
  description: Renders and validates every cluster of a Flux repository.
  language: python
  entry: foresail check
  # A change to any file, or its removal, may break a cluster that another file describes.
  pass_filenames: false
  always_run: true
