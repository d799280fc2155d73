PYTHON ?= python3
OUT ?= outputs
# Either Europarl archive or its folder. Without it, the text targets download the source release.
EUROPARL ?=
# A folder of .npz sets and their truth.csv. Without it, mi-benchmark draws its own.
MI_SETS ?=
# The folder of the measured captures that docs/results/captures.md names. Without it, memory skips them.
CAPTURES ?=
# A text file newer than the pretrained model. Without it, domain takes fontTools' release notes.
NEWER ?=
# Where jobs run, such as LAUNCH=hydra/launcher=joblib or LAUNCH=hydra/launcher=submitit_slurm.
LAUNCH ?=
# More overrides, such as ARGS=budget=smoke. With any, results aren't copied to docs/results.
ARGS ?=

# Experiments find each other's folders here.
export SEMCOMM_OUT := $(OUT)
BIN := .venv/bin
READY := .venv/installed
CAPACITY := table1 table2 peak inputs inputs-peak estimators estimators-init channels memory launch-power
CAPACITY += amplifier
TEXT := links mi-weight mi-ablation radio-training bandwidth harq feedback domain-links
EXPERIMENTS := $(CAPACITY) captures constellations mi-benchmark trust $(TEXT) bleu-snr mi-trace
EXPERIMENTS += finite-state regions secrecy radio bandwidth-fading domain

sweep = $(BIN)/semcomm experiment=$@ "out=$(OUT)/$@" $(LAUNCH) $(ARGS)
europarl = $(if $(EUROPARL),"data.path=$(EUROPARL)")
publish = $(if $(ARGS),,$(BIN)/python scripts/publish.py $@ "$(OUT)/$@")

.PHONY: help demo test lint docs bench gpu-check kill-check pages pilots reproduce $(EXPERIMENTS)

## Target         Minutes (sweeps on one core), and what it does
help:
	@sed -n 's/^## //p' Makefile

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

## demo           6    AWGN capacity, then text links trained on the spot
demo: $(READY)
	$(BIN)/semcomm experiment=demo-capacity "out=$(OUT)/demo-capacity" $(ARGS)
	$(BIN)/semcomm experiment=demo-text "out=$(OUT)/demo-text" $(LAUNCH) $(ARGS)
	@echo "BLEU against SNR is drawn in $(OUT)/demo-text/bleu.png"

## test           6    the test suite
test: $(READY)
	$(BIN)/pytest --quiet --numprocesses 2

## lint           1    ruff, mypy and import-linter
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

## docs           1    the manual and the API reference, in outputs/manual
docs: $(READY)
	$(BIN)/python -m mkdocs build --quiet --strict --site-dir "$(OUT)/manual"

## bench          6    speed and memory, beside a plain baseline
bench: $(READY)
	$(BIN)/python scripts/bench.py $(if $(EUROPARL),--europarl "$(EUROPARL)")
	$(BIN)/python scripts/results_pages.py

## gpu-check           everything on CUDA beside the CPU, and its speed
gpu-check: $(READY)
	$(BIN)/python scripts/gpu_check.py

## kill-check     8    30 kills at random moments, and the resumed runs' numbers
kill-check: $(READY)
	$(BIN)/python scripts/kill_check.py

## pages          0    the results pages, from their CSVs
pages: $(READY)
	$(BIN)/python scripts/results_pages.py

## amplifier      0    the README's example
## table1         18   AWGN capacity by five estimators
## table2         38   the optical channel, under both constraints
## estimators     20   bias, spread, time and sensitivity of every estimator
## peak           11   both input families under peak constraints
## inputs         3    learned inputs over the optimal ones
## channels       46   black boxes, pilots, fading, MIMO, memory and feedback
## memory         16   intersymbol interference, coloured noise, bursts and phase noise
$(CAPACITY) bandwidth-fading: $(READY)
	$(sweep)
	$(publish)
estimators: estimators-init
inputs: inputs-peak
channels: pilots
memory: captures

captures: $(READY)
	$(BIN)/python scripts/captures.py "$(OUT)/$@" --publish \
		$(if $(CAPTURES),--measured "$(CAPTURES)")

pilots: $(READY)
	$(BIN)/python scripts/draw_pilots.py "$(OUT)/pilots"

## constellations 22   the rates of QAM, shaped points beside the records, and a fibre
constellations: $(READY) launch-power
	$(sweep)
	$(BIN)/python scripts/required_snr.py "$(OUT)/$@"
	$(publish)

## finite-state   20   proven bounds on channels with a state, and the sampled search beside them
finite-state: $(READY)
	$(sweep)
	$(BIN)/python scripts/check_proof.py "$(OUT)/$@"/*/proof.npz
	$(publish)

## regions        5    rate regions of two senders, and secrecy capacities
regions secrecy: $(READY)
	$(sweep)
	$(publish)
regions: secrecy

## mi-benchmark   8    the information of data sets, beside the truth
mi-benchmark: $(READY)
	$(BIN)/python scripts/mi_benchmark.py "$(OUT)/$@" $(LAUNCH) $(ARGS) \
		$(if $(MI_SETS),--sets "$(MI_SETS)")
	$(publish)

## trust          16   random problems with known answers: how many results can be trusted
trust: $(READY)
	$(BIN)/python scripts/trust.py "$(OUT)/$@" --seeds 2000-2049 $(or $(ARGS),--publish)

## links          85   every text link, trained on Rayleigh fading and on AWGN
## bleu-snr       15   those links against SNR, and their costs
## mi-ablation    20   no estimator, MINE and the classifier, three seeds each
## mi-trace       0    the same runs' losses and estimates during training
## bandwidth      25   links against symbols per word; bandwidth-fading adds fading
## harq           4    throughput against SNR, with and without retransmission
## feedback       3    throughput against SNR, for a transmitter that is told the SNR
$(TEXT): $(READY)
	$(sweep) $(europarl)
	$(publish)
bandwidth-fading: bandwidth
mi-ablation: mi-weight
mi-trace: mi-ablation

bleu-snr: links .venv/similarity
	$(sweep) report.curves=docs/results/deepsc-reruns.csv
	$(publish)

## radio          10   links under pilots, OFDM and QAM, and those layers' checks
radio: links radio-training
	$(sweep)
	$(BIN)/python scripts/radio_checks.py "$(OUT)/links" "$(OUT)/$@"
	$(publish)

## domain         10   links scored on other text, with and without the pretrained prior
domain: links domain-links
	$(sweep)
	$(BIN)/python scripts/newer_text.py "$(OUT)/$@" $(if $(NEWER),--text "$(NEWER)")
	$(publish)

.venv/similarity: $(READY)
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[similarity]'
	touch $@

## reproduce      390  every result from table1 on; less with LAUNCH=hydra/launcher=joblib
reproduce: $(EXPERIMENTS)
