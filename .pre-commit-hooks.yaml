- id: fable-migrate
  name: fable-migrate
  description: Fail when the project has code that claude-fable-5-1 would reject. Changes nothing.
  entry: fable-migrate run --dry-run
  language: python
  # An edited constant can break a call in a file that was not edited.
  pass_filenames: false
  files: '(?i)(\.(py|ipynb|ya?ml|toml|json|ini|cfg|txt|lock)|(^|/)(\.env[^/]*|[^/]*Dockerfile[^/]*|FABLE_MIGRATION\.md))$'
