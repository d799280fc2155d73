PYTHON ?= python3
OUT ?= outputs
# Either Europarl archive or its folder. Without it, the text targets download the source release.
EUROPARL ?=
# A folder of .npz sets and their truth.csv. Without it, mi-benchmark draws its own.
MI_SETS ?=
# Where jobs run, such as LAUNCH=hydra/launcher=joblib or LAUNCH=hydra/launcher=submitit_slurm.
LAUNCH ?=
# More overrides, such as ARGS=budget=smoke. With any, results aren't copied to docs/results.
ARGS ?=
# A script that prints the plain reference speeds as JSON; see docs/results/speed.md.
BASELINE ?=

export SEMCOMM_OUT := $(OUT)
BIN := .venv/bin
READY := .venv/installed
DATA := $(if $(EUROPARL),"data.path=$(EUROPARL)")
CAPACITY := table1 table2 peak inputs inputs-peak estimators estimators-init channels mi-benchmark
TEXT := bleu-snr mi-weight mi-trace mi-ablation bandwidth domain

sweep = $(BIN)/semcomm experiment=$@ "out=$(OUT)/$@" $(LAUNCH) $(ARGS)
figure = $(if $(ARGS),,cp "$(OUT)/$@/$(1).png" docs/results/$@.png)
table = $(if $(ARGS),,cp "$(OUT)/$@/$(or $(1),results).csv" docs/results/$@.csv)

.PHONY: help demo test lint bench gpu-check kill-check reproduce $(CAPACITY) $(TEXT)

## Target         Minutes (sweeps on one core), and what it does
help:
	@sed -n 's/^## //p' Makefile

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

## demo           5    AWGN capacity, then text links trained on the spot
demo: $(READY)
	$(BIN)/semcomm experiment=demo-capacity "out=$(OUT)/demo-capacity" $(ARGS)
	$(BIN)/semcomm experiment=demo-text "out=$(OUT)/demo-text" $(LAUNCH) $(ARGS)
	@echo "BLEU against SNR is drawn in $(OUT)/demo-text/bleu.png"

## test           7    the test suite
test: $(READY)
	$(BIN)/pytest --quiet --numprocesses 2

## lint           1    ruff, mypy and import-linter
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## bench          18   speed and memory of everything; as ratios with BASELINE=script
bench: $(READY)
	$(BIN)/python scripts/bench_ratios.py $(if $(BASELINE),--baseline "$(BASELINE)") \
		$(if $(EUROPARL),--europarl "$(EUROPARL)")
	$(BIN)/python scripts/bench_sizes.py

## gpu-check      3    everything on CUDA beside the CPU, and its speed (timed on an H100)
gpu-check: $(READY)
	$(BIN)/python scripts/gpu_check.py

## kill-check     8    30 kills at random moments, and the resumed runs' numbers
kill-check: $(READY)
	$(BIN)/python scripts/kill_check.py

## table1         18   AWGN capacity by five estimators
## table2         38   the optical channel, under both constraints
## estimators     20   bias, spread, time and sensitivity of every estimator
table1 table2 estimators: $(READY)
	$(sweep)
	$(table)
	$(call figure,capacity)
estimators: estimators-init

## peak           11   both input families under peak constraints
peak estimators-init: $(READY)
	$(sweep)
	$(table)

## inputs         3    learned inputs over the optimal ones
inputs inputs-peak: $(READY)
	$(sweep)
	$(table)
	$(call figure,inputs)
inputs: inputs-peak

## channels       30   black boxes, pilots, fading, MIMO, memory and feedback
channels: $(READY)
	$(BIN)/python scripts/draw_pilots.py "$(OUT)/pilots"
	$(sweep)
	$(table)

## mi-benchmark   5    the information of ten data sets, beside the truth
mi-benchmark: $(READY)
	$(BIN)/python scripts/mi_benchmark.py "$(OUT)/$@" $(LAUNCH) $(ARGS) \
		$(if $(MI_SETS),--sets "$(MI_SETS)")
	$(call table,errors)

## bleu-snr       110  every text link against SNR, on Rayleigh fading and AWGN
bleu-snr: $(READY)
	$(sweep) $(DATA)
	$(table)
	$(call figure,bleu)

## mi-ablation    27   no estimator, MINE and the classifier, three seeds each
mi-weight mi-ablation: $(READY)
	$(sweep) $(DATA)
	$(table)
mi-ablation: mi-weight

## mi-trace       6    estimates of mutual information during training
mi-trace: $(READY)
	$(sweep) $(DATA)
	$(call table,trace)
	$(call figure,information)

## bandwidth      100  every text link against symbols per word
bandwidth: $(READY)
	$(sweep) $(DATA)
	$(table)
	$(call figure,bandwidth)

## domain         2    after bleu-snr, its links scored on other text
domain: bleu-snr
	$(sweep)
	$(table)

## reproduce      370  every result from table1 on; less with LAUNCH=hydra/launcher=joblib
reproduce: $(CAPACITY) $(TEXT)
