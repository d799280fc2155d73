"""The pretrained prior, on tiny random models in folders; and once on the real one."""

import json
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from bitarray import bitarray
from tiny_models import ARCHITECTURES, tiny_model
from torch.utils._python_dispatch import TorchDispatchMode

from semcomm import open_link
from semcomm.errors import UserError
from semcomm.text.language import PretrainedPrior, exact, hub, incremental
from semcomm.text.language.subwords import BOUNDARY

CPU = torch.device("cpu")
AWKWARD = [
    "The council signs the report.",
    "The council signs a budget.",
    "Zoë paid 3.50 € ＡＢ ﬁ e\u0301",
    "语义通信 🙂 مرحبا",
    "<s> </s><unk> ▁ Ġ <0x41>",
    "  two  spaces\tand\na line ",
    "\0",
    "",
    "a " * 50,  # past the context length
]


def built(name, corpus=None, **keys):
    prior = PretrainedPrior(name, **keys)
    prior.build(prior.tabulate(corpus, shortlists=True), CPU)
    return prior


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sentences):
    return tiny_model(tmp_path_factory.mktemp("llama"), [*sentences, *["to Zanzibar"] * 999])


@pytest.fixture(scope="module")
def mixed(folder, corpus):
    return built(folder, corpus, beam=64)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_every_sentence_comes_back_whatever_its_batch(tmp_path, sentences, kind):
    prior = built(tiny_model(tmp_path, sentences, kind))
    assert bool(prior.predictor.network.own_layers) == (kind in ("llama", "gpt2"))
    streams = prior.compress(AWKWARD)
    found = [each for part in (streams[:1], streams[:0:-1]) for each in prior.decompress(part)]
    assert [each.sentence for each in found] == [AWKWARD[0], *AWKWARD[:0:-1]]
    assert all(each.well_formed for each in found)


def test_plain_text_takes_the_tokens_that_the_model_has_with_capitals(folder):
    written, plain = (hub.load_tokens(Path(folder), keeps_form) for keeps_form in (True, False))
    assert len(next(plain.encode(["zanzibar"]))) == 1 < len(next(written.encode(["zanzibar"])))
    assert list(map(plain.decode, plain.encode(AWKWARD))) == AWKWARD


def test_the_exact_network_follows_the_library(folder):
    snapshot, prompt, tokens = hub.find(folder), [1, 40, 50], [60, 70, 80, 90]
    expected = hub.load_model(snapshot.folder)(torch.tensor([prompt + tokens])).logits[0, -1]
    stepped = incremental.IncrementalModel(snapshot, prompt, CPU)
    stepped.start()
    for token in tokens:
        (logits,) = stepped.step([0], [token])
    assert (logits - expected.detach().numpy()).std() < 0.1 * logits.std()


@pytest.mark.skipif(not exact.has_int8(CPU), reason="needs an x86 CPU")
def test_both_kernels_give_the_integer_product_at_their_extremes():
    random = torch.Generator().manual_seed(0)
    weights = torch.randint(-63, 64, (40, 2048), generator=random).float()
    x, scales = 254 * torch.rand(9, 2048, generator=random) - 127, torch.rand(40, generator=random)
    x[0], x[1], weights[0], weights[1] = 127, torch.arange(2048) % 200 - 99.5, 63, -63
    expected = (x.round().long() @ weights.long().T).float() * scales
    for kernel in (exact.int8_kernel, exact.float_kernel):
        assert torch.equal(kernel(weights, scales)(x.round()), expected)


@pytest.mark.skipif(not exact.has_int8(CPU), reason="needs an x86 CPU")
def test_a_layer_gives_the_same_bits_with_either_kernel(monkeypatch):
    torch.manual_seed(0)
    weight, x = torch.randn(8, 64), torch.randn(20_000, 64).double()
    on_int8 = exact.ExactLinear(weight, None, exact._LastInput(), CPU)(x)
    monkeypatch.setattr(exact, "has_int8", lambda device: False)
    assert torch.equal(exact.ExactLinear(weight, None, exact._LastInput(), CPU)(x), on_int8)


def test_another_process_with_other_kernels_and_threads_reads_the_same(folder):
    script = (
        "import json, sys, torch, bitarray; from semcomm.text.language import PretrainedPrior\n"
        "assert 'transformers' not in sys.modules\n"
        "torch.set_num_threads(2); torch.backends.quantized.engine = 'qnnpack'\n"
        "p = PretrainedPrior(sys.argv[1]); p.build(p.tabulate(None), torch.device('cpu'))\n"
        "found = p.decompress([*map(bitarray.bitarray, sys.argv[2:])])\n"
        "print(json.dumps([each.sentence for each in found]))"
    )
    streams = [bits.to01() for bits in built(folder).compress(AWKWARD[:6])]
    older = os.environ | {"ATEN_CPU_CAPABILITY": "default", "MKL_CBWR": "COMPATIBLE"}
    printed = subprocess.check_output([sys.executable, "-c", script, folder, *streams], env=older)
    assert json.loads(printed) == AWKWARD[:6]


def test_the_gate_trusts_ngrams_over_a_random_model(mixed, folder, corpus):
    held_out = corpus.as_written(corpus.test)
    assert mixed.nats(held_out) < built(folder).nats(held_out) / 5
    bits = sum(map(len, mixed.compress(held_out))) - mixed.nats(held_out) / math.log(2)
    assert 0 <= bits / len(held_out) <= 1


def test_damaged_streams_end_and_cached_ones_are_charged(mixed):
    streams = [bitarray(row) for row in np.random.default_rng(0).integers(2, size=(8, 60)).tolist()]
    streams += [bitarray(), bitarray(30), ~bitarray(30)]
    found, before = mixed.decompress(streams), mixed.cached_seconds
    assert not any(each.well_formed for each in found[:9])
    assert mixed.decompress(streams[::-1]) == found[::-1]
    assert mixed.cached_seconds > before


def test_a_full_beam_gives_the_posterior_of_enumeration(mixed, monkeypatch):
    monkeypatch.setattr("semcomm.text.language.beam.MIN_SHARE", 0.0)
    monkeypatch.setattr(mixed.predictor, "gate", [1.0, 0.25, 0.0])
    choices = [5, 9, 30]
    likelihood = torch.zeros(2, len(mixed.subwords), 1)
    likelihood[:, choices, 0] = torch.tensor([[0.2, 1.0, 0.5], [1.0, 0.3, 0.6]])
    paths = [[first, second] for first in choices for second in choices]
    steps = mixed._score(paths, lambda prediction, token: (prediction.head(token + 1)[token],))
    joint = np.prod(steps, (1, 2)).reshape(3, 3) * np.outer(*likelihood[:, choices, 0].numpy())
    shortlist = mixed.shortlist(likelihood, 4)
    assert BOUNDARY not in shortlist.tokens
    for position, expected in enumerate((joint.sum(1), joint.sum(0))):
        order = shortlist.tokens[0, position, :3].argsort()
        assert shortlist.posterior[0, position, order].tolist() == pytest.approx(
            expected / joint.sum(), abs=1e-4
        )


@pytest.mark.parametrize("model", ["lm_jscc train.steps=5 train.validations=1", "lm_polar"])
def test_a_run_reopens_with_the_very_model_that_it_used(semcomm, folder, text_file, model):
    shutil.copytree(folder, "mine")
    command = f"task=text model={model} prior=pretrained prior.name=mine budget=smoke out=run"
    keys = "data=files", f"data.path={text_file}", "eval.snr_db=[3]", "eval.sentences=2"
    code, *_ = semcomm(command, *keys)
    assert code == 0
    text = "Zoë signs 语义 <s> today."
    assert open_link("run").send(text, snr_db=math.inf).text == text
    with open("mine/config.json", "a") as file:
        file.write("\n")
    with pytest.raises(UserError, match="not those of revision"):
        open_link("run")


def test_a_models_code_and_pickles_are_never_run(folder, tmp_path):
    mine = shutil.copytree(folder, tmp_path / "mine")
    (mine / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    own = {"auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}}
    config = json.loads((mine / "config.json").read_text()) | own
    (mine / "config.json").write_text(json.dumps(config))
    built(str(mine))
    (mine / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(UserError, match="own code is never run"):
        built(str(mine))
    (mine / "model.safetensors").rename(mine / "pytorch_model.bin")
    with pytest.raises(UserError, match="pickles are never read"):
        built(str(mine))
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_or_the_hub_there_is_one_line(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(UserError, match=r"^[^\n]*can't be fetched from the model hub[^\n]*$"):
        PretrainedPrior().tabulate(None)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(UserError, match=r"\[pretrained\] extra"):
        PretrainedPrior()


def test_the_default_model_knows_english():
    try:
        hub.find(PretrainedPrior().name)
    except UserError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error))
    prior = built(PretrainedPrior().name)
    texts = ["Thank you very much.", "much. very you Thank", "Zoë 语"]
    streams = prior.compress(texts)
    assert 2 * len(streams[0]) < len(streams[1])
    assert [each.sentence for each in prior.decompress(streams[::-2])] == texts[::-2]


@pytest.mark.parametrize(("place", "bits"), [("gpu", 11), ("cpu", 8)], ids=["TF32", "bfloat16"])
def test_layers_stay_exact_where_float32_products_round_their_factors(monkeypatch, place, bits):
    class Rounding(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if func is torch.ops.aten.mm.default and args[0].dtype == torch.float32:
                parts = map(torch.frexp, args)
                args = [torch.ldexp((m * 2**bits).round(), e - bits) for m, e in parts]
            return func(*args, **(kwargs or {}))

    weight, x = torch.randn(2, 40, 64, generator=torch.Generator().manual_seed(0))
    weight[:, 3] = x[:, 5] = 17  # outliers, which become integers past 2,048

    def outputs():
        return exact.ExactLinear(weight, None, exact._LastInput(), x.device)(x.double())

    expected = outputs()
    if place == "gpu":
        monkeypatch.setattr(exact, "has_int8", lambda device: False)
    else:
        monkeypatch.setattr(torch.backends.mkldnn, "matmul", SimpleNamespace(fp32_precision="bf16"))
    with Rounding():
        assert torch.equal(outputs(), expected)
