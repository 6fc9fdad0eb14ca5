# Fails a pull request whose benchmark surely uses over 10% more energy than on its base branch.
# Copy this to .github/workflows/, and replace the install and the benchmark with your own.
name: Energy

on: pull_request

permissions:
  contents: read

jobs:
  energy:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      # A pull request is checked out as a merge, whose first parent is the base branch.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Set the repository's variable WATTPRINT_SOURCE to a wheel's address, or to git+URL of a clone.
      - name: Install
        env:
          WATTPRINT_SOURCE: ${{ vars.WATTPRINT_SOURCE }}
        run: pip install "$WATTPRINT_SOURCE" -e .
      - name: Compare with the base branch
        run: >-
          estimate compare --against HEAD^1 --fail-above 10% --max-time 10min --format markdown
          -- python bench.py
