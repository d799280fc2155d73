PYTHON ?= python3
OUT ?= outputs
# Either Europarl archive or its folder. Without it, the text targets download the source release.
EUROPARL ?=
# More overrides, such as ARGS=budget=smoke. With any, results aren't copied to docs/results.
ARGS ?=
# A script that prints the plain reference speeds as JSON; see docs/results/speed.md.
BASELINE ?=

BIN := .venv/bin
READY := .venv/installed
DATA := $(if $(EUROPARL),"data.path=$(EUROPARL)")
CAPACITY := table1 table2 peak inputs inputs-peak estimators estimators-init
TEXT := bleu-snr mi-weight mi-trace mi-ablation

sweep = $(BIN)/semcomm experiment=$@ "out=$(OUT)/$@" $(ARGS)
figure = $(if $(ARGS),,cp "$(OUT)/$@/$(1).png" docs/results/$@.png)
table = $(if $(ARGS),,cp "$(OUT)/$@/results.csv" docs/results/$@.csv)

.PHONY: help demo test lint bench reproduce bandwidth domain $(CAPACITY) $(TEXT)

help:
	@sed -n 's/^## //p' Makefile

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

## demo          AWGN capacity, then text links trained on the spot
demo: $(READY)
	$(BIN)/semcomm experiment=demo-capacity "out=$(OUT)/demo-capacity" $(ARGS)
	$(BIN)/semcomm experiment=demo-text "out=$(OUT)/demo-text" $(ARGS)
	@echo "BLEU against SNR is drawn in $(OUT)/demo-text/bleu.png"

## test          the test suite
test: $(READY)
	$(BIN)/pytest --quiet --numprocesses 2

## lint          ruff, mypy and import-linter
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## bench         speed and memory; as ratios with BASELINE=script
bench: $(READY)
	$(BIN)/python scripts/bench.py $(if $(BASELINE),--baseline "$(BASELINE)") \
		$(if $(EUROPARL),--europarl "$(EUROPARL)")

## gpu-check     everything on CUDA beside the CPU, and its speed
gpu-check: $(READY)
	$(BIN)/python scripts/gpu_check.py

## table1        AWGN capacity by four estimators
## table2        the optical channel, under both constraints
## estimators    bias, spread, time and sensitivity of every estimator
table1 table2 estimators: $(READY)
	$(sweep)
	$(table)
	$(call figure,capacity)
estimators: estimators-init

## peak          both input families under peak constraints
peak estimators-init: $(READY)
	$(sweep)
	$(table)

## inputs        learned inputs over the optimal ones
inputs inputs-peak: $(READY)
	$(sweep)
	$(table)
	$(call figure,inputs)
inputs: inputs-peak

## bleu-snr      every text link against SNR, on Rayleigh fading and AWGN
bleu-snr: $(READY)
	$(sweep) $(DATA)
	$(table)
	$(call figure,bleu)

## mi-ablation   no estimator, MINE and the classifier, three seeds each
mi-weight mi-ablation: $(READY)
	$(sweep) $(DATA)
	$(table)
mi-ablation: mi-weight

## mi-trace      estimates of mutual information during training
mi-trace: $(READY)
	$(sweep) $(DATA)
	$(if $(ARGS),,cp "$(OUT)/$@/trace.csv" docs/results/$@.csv)
	$(call figure,information)

## bandwidth     every text link against symbols per word
bandwidth: $(READY)
	$(sweep) $(DATA)
	$(sweep) $(DATA) case=huffman_rs symbols_per_word=5,8
	$(sweep) $(DATA) case=lm_jscc symbols_per_word=8
	$(sweep) $(DATA) case=lm_jscc-curve symbols_per_word=3,3.25,4
	$(table)
	$(call figure,bandwidth)

## domain        links trained on Europarl, scored on other text
domain: export SEMCOMM_LINKS = $(OUT)/bleu-snr
domain: bleu-snr
	$(sweep)
	$(table)

## reproduce     every result above
reproduce: $(CAPACITY) $(TEXT) bandwidth domain
