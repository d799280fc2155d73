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
# More keys, such as ARGS=budget=smoke. With any, docs/results stays as it is.
ARGS ?=

# Experiments find each other's folders here.
export SEMCOMM_OUT := $(OUT)
export SEMCOMM_RESULTS := $(if $(ARGS),$(OUT)/results)
BIN := .venv/bin
READY := .venv/installed
CAPACITY := table1 table2 peak inputs inputs-peak estimators estimators-init channels memory launch-power
CAPACITY += amplifier regions secrecy
TEXT := figure2 mi-weight mi-ablation mi-random-start radio-training bandwidth harq feedback
EXPERIMENTS := $(CAPACITY) captures constellations mi-benchmark trust finite-state
EXPERIMENTS += links bleu-snr radio $(TEXT) mi-trace mi-convergence
EXPERIMENTS += bandwidth-fading domain-links domain

# These keys fit every sweep. Any others go only to the targets that were named, and not to those
# that they depend on.
GENERAL := budget=% seed=% device=% threads=% checkpoint_seconds=% tensorboard=%
PARTICULAR := $(filter-out $(GENERAL),$(ARGS))
GOALS := $(MAKECMDGOALS) $(if $(filter mi-trace,$(MAKECMDGOALS)),mi-ablation)
own_args = $(if $(filter $@,$(GOALS)),$(PARTICULAR))
# An experiment's own sizes hold over a budget's, so budget=smoke also types these.
is_smoke := $(filter budget=smoke,$(ARGS))
smoke = $(if $(is_smoke),$(SMOKE.$@))
SMOKE.table1 = trials=2
SMOKE.table2 = trials=2
SMOKE.peak = trials=2
SMOKE.estimators = trials=2
SMOKE.estimators-init = trials=2
SMOKE.channels = seed=0
SMOKE.memory = seed=0
SMOKE.launch-power = model.symbols=16000
SMOKE.finite-state = estimator.seconds=1
SMOKE.captures = --cases late coherent-link
SMOKE.trust = --seeds 0-1
SMOKE.mi-benchmark = --small
SMOKE.bench = --first 2
SMOKE.bleu-snr = eval.sentences=20 eval.similarity_sentences=20
SMOKE.radio = eval.sentences=20
SMOKE.radio-training = eval.sentences=20
SMOKE.figure2 = train.steps=20 eval.sentences=20
SMOKE.mi-weight = train.steps=20 eval.sentences=20
SMOKE.mi-ablation = train.steps=30 train.validations=3 eval.sentences=20
SMOKE.mi-random-start = $(SMOKE.mi-ablation)
SMOKE.mi-convergence = --steps 60
SMOKE.bandwidth = train.steps=20 eval.sentences=4
SMOKE.bandwidth-fading = eval.sentences=4
SMOKE.harq = eval.sentences=4
SMOKE.feedback = eval.sentences=20
SMOKE.domain-links = train.steps=20
SMOKE.domain = eval.sentences=4

timed = $(BIN)/python scripts/timed.py "$(OUT)/$@"
script = $(timed) $(BIN)/python
keys = $(LAUNCH) $(smoke) $(filter $(GENERAL),$(ARGS)) $(own_args)
sweep = $(timed) $(BIN)/semcomm experiment=$@ "out=$(OUT)/$@" $(keys)
europarl = $(if $(EUROPARL),"data.path=$(EUROPARL)")
publish = $(if $(PARTICULAR),@:,$(BIN)/python) scripts/publish.py $@ "$(OUT)/$@"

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
	$(BIN)/semcomm experiment=demo-capacity "out=$(OUT)/demo-capacity" $(filter $(GENERAL),$(ARGS))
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
	$(script) scripts/bench.py "$(OUT)/$@" $(if $(EUROPARL),--europarl "$(EUROPARL)") $(smoke) $(own_args)
	$(publish)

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
## table1         8    AWGN capacity by five estimators
## table2         28   the optical channel, under both constraints
## estimators     20   bias, spread, time and sensitivity of every estimator
## peak           10   both input families under peak constraints
## inputs         3    learned inputs over the optimal ones
## channels       46   black boxes, pilots, fading, MIMO, memory and feedback
## memory         16   intersymbol interference, coloured noise, bursts and phase noise
## regions        5    rate regions of two senders, and secrecy capacities
$(CAPACITY) bandwidth-fading: $(READY)
	$(sweep)
	$(publish)
estimators: estimators-init
inputs: inputs-peak
channels: pilots
memory: captures
regions: secrecy

captures: $(READY)
	$(script) scripts/captures.py "$(OUT)/$@" $(if $(CAPTURES),--measured "$(CAPTURES)") \
		$(smoke) $(own_args)
	$(publish)

pilots: $(READY)
	$(BIN)/python scripts/draw_pilots.py "$(OUT)/pilots"

## constellations 22   the rates of QAM, shaped points beside the records, and a fibre
constellations: $(READY) launch-power
	$(sweep)
	$(script) scripts/required_snr.py "$(OUT)/$@"
	$(publish)

## finite-state   20   proven bounds on channels with a state, and the sampled search beside them
finite-state: $(READY)
	$(sweep)
	$(BIN)/python scripts/check_proof.py "$(OUT)/$@"/*/proof.npz
	$(publish)

## mi-benchmark   8    the information of data sets, beside the truth
mi-benchmark: $(READY)
	$(script) scripts/mi_benchmark.py "$(OUT)/$@" $(if $(MI_SETS),--sets "$(MI_SETS)") $(keys)
	$(publish)

## trust          13   random problems with known answers: how many results can be trusted
trust: $(READY)
	$(script) scripts/trust.py "$(OUT)/$@" --seeds 4000-4049 $(smoke) $(own_args)
	$(publish)

## links          55   every text link, trained on Rayleigh fading and on AWGN
links domain-links: $(READY)
	$(sweep) $(europarl)

## bleu-snr       15   those links against SNR, and their costs
## figure2        200  the text paper's four links against SNR, three seeds each
## mi-ablation    20   no estimator, MINE and the classifier, three seeds each
## mi-trace       0    the same runs' losses and estimates during training
## mi-random-start 90  the MI terms from random weights, three seeds each
## bandwidth      25   links against symbols per word; bandwidth-fading adds fading
## harq           4    throughput against SNR, with and without retransmission
## feedback       3    throughput against SNR, for a transmitter that is told the SNR
$(TEXT): $(READY)
	$(sweep) $(europarl)
	$(publish)
bandwidth-fading: bandwidth
mi-ablation: mi-weight
mi-trace: mi-ablation

## mi-convergence 6    MINE and the classifier on one frozen encoder, from their first step
mi-convergence: mi-ablation
	$(script) scripts/mi_convergence.py "$(OUT)/mi-ablation/estimator=none,seed=0" "$(OUT)/$@" \
		$(smoke) $(own_args)
	$(publish)

bleu-snr: links .venv/similarity
	$(sweep) report.curves=docs/results/deepsc-reruns.csv
	$(publish) "$(OUT)/links"

## radio          10   links under pilots, OFDM and QAM, and those layers' checks
radio: links radio-training
	$(sweep)
	$(script) scripts/radio_checks.py "$(OUT)/links" "$(OUT)/$@" $(if $(is_smoke),--share 0.05)
	$(publish)

## domain         10   links scored on other text, with and without the pretrained prior
domain: links domain-links
	$(sweep)
	$(script) scripts/newer_text.py "$(OUT)/$@" $(if $(NEWER),--text "$(NEWER)") \
		$(if $(is_smoke),--sentences 4)
	$(publish) "$(OUT)/domain-links"

.venv/similarity: $(READY)
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[similarity]'
	touch $@

## reproduce      660  every result from table1 on; less with LAUNCH=hydra/launcher=joblib
reproduce: $(EXPERIMENTS)
ifneq ($(and $(filter reproduce,$(MAKECMDGOALS)),$(PARTICULAR)),)
$(error $(PARTICULAR) doesn't fit every target: name the targets that it is for)
endif
