name: fable-migrate
description: Report what a change would break on claude-fable-5-1, as annotations and a job summary.
branding:
  icon: git-pull-request
  color: orange

inputs:
  path:
    description: The project, or a part of it, to report on.
    default: .
  since:
    description: Report only what is new since this Git ref. Empty reports everything.
    default: ${{ github.event.pull_request.base.sha }}
  from:
    description: Other models to move, separated by commas, as for --from.
    default: ""
  to:
    description: The target model, as for --to.
    default: ""
  comment:
    description: "Set to true to keep one comment on the pull request up to date. Needs pull-requests: write."
    default: "false"
  sarif-file:
    description: Also write the report to this file as SARIF.
    default: ""
  token:
    description: The token that posts the comment.
    default: ${{ github.token }}
  python-version:
    description: The Python that runs the tool, 3.11 or later. The job's own Python is left alone.
    default: "3.13"

outputs:
  exit-code:
    description: 0 for nothing to do, 1 for edits or blockers, 2 for a file that could not be read.
    value: ${{ steps.check.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    # -I keeps the checkout off sys.path, so that none of the code under review is imported.
    - id: install
      name: Install fable-migrate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv="$RUNNER_TEMP/fable-migrate"
        "$PYTHON" -I -m venv "$venv"
        python="$venv/bin/python"
        if [ "$RUNNER_OS" = Windows ]; then python="$venv/Scripts/python.exe"; fi
        "$python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python=$python" >> "$GITHUB_OUTPUT"

    - id: check
      name: Check the change
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: |
        "$PYTHON" -I -m fable_migrate.cli.action
