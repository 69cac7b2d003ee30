PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup ffmpeg chromium demo test lint perf

setup: ffmpeg .venv/.installed

ffmpeg:
	@sh scripts/install-ffmpeg.sh

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "roomread needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/roomread demo

chromium:
	@sh scripts/install-chromium.sh

test: setup chromium
	$(BIN)/python -m pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

perf: setup chromium
	$(BIN)/python perf/watch_once.py
	$(BIN)/python perf/streaming.py
	$(BIN)/python perf/rubric.py
	$(BIN)/python perf/service.py
	$(BIN)/python perf/experiments.py
	$(BIN)/python perf/leaderboard.py
