import subprocess
import sys
from importlib import metadata

import pytest

from semcomm.runs.version import this_semcomm


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("snr=3", ["unknown key snr", "snr_db"]),
        ("chanel=awgn", ["chanel", "did you mean channel"]),
        ("train.stpes=3", ["train.stpes", "train.steps"]),
        ("+train.stpes=3", ["train.stpes", "train.steps"]),
        ("+colour=red", ["unknown key colour"]),
        ("estimator=mine estimator.tau=1", ["estimator.tau", "decay"]),
        ("channel=awgm", ["channel=awgm", "awgn_peak"]),
        ("task=txt", ["task=txt", "capacity"]),
        ("experiment=table9", ["table9", "table1"]),
        ("budget=big", ["budget=big", "smoke"]),
        ("trials=many", ["trials=many"]),
        ("trials=0", ["trials is 0"]),
        ("snr_db=nan", ["snr_db"]),
        ("snr_db=inf", ["snr_db"]),
        ("snr_db=1,2", ["snr_db", "-m"]),
        ("snr_db", ["snr_db", "key=value"]),
        ("--verbose", ["--verbose"]),
        ("unit=bytes", ["bytes", "bits"]),
        ("device=gpu", ["gpu", "cuda"]),
        ("train.batch_size=1", ["train.batch_size is 1"]),
        ("snr_db=null", ["no constraint", "constraint.power"]),
        ("constraint.power=-1", ["constraint.power"]),
        ("model.seed_distribution=cauchy", ["cauchy", "uniform"]),
        ("model=deepsc", ["model=deepsc", "nit"]),
        ("estimator=none", ["estimator=none", "mine"]),
        ("data=sotu", ["data", "task=capacity"]),
        ("channel=matrix", ["channel.path"]),
        ("channel=matrix channel.path=nowhere.csv", ["nowhere.csv"]),
        ("task=text model=nit", ["model=nit", "deepsc"]),
        ("task=text channel=optical", ["channel=optical", "rayleigh"]),
        ("task=text estimator=exact", ["estimator=exact", "classifier"]),
        ("task=text model=huffman_rs estimator=mine", ["huffman_rs", "no use for estimator=mine"]),
        ("task=text model=huffman_rs train.steps=5", ["huffman_rs", "no use for train.steps"]),
        ("task=text model=deepsc prior=pretrained", ["deepsc has no use for prior=pretrained"]),
        ("-m task=text model=huffman_rs harq.rounds=1,4", ["no use for harq.rounds=4"]),
        ("estimator=exact model=atoms", ["estimator=exact has no use for model=atoms"]),
        ("-m task=text model=deepsc,huffman_rs model.wdth=8", ["model.wdth", "model.width"]),
        ("-m channel=function,awgn channel.targt=numpy.tanh", ["channel.targt"]),
        ("report.widht=3", ["report.widht", "report.width"]),
        ("report.width=0", ["report.width is 0"]),
        ("task=text snr_db=3", ["eval.snr_db"]),
        ("task=text eval.snr_db=[1,loud]", ["eval.snr_db is loud"]),
        ("task=text train.snr_db=[9,3]", ["train.snr_db"]),
        ("task=text symbols_per_word=2.5", ["symbols_per_word"]),
        ("task=text data.path=x.txt", ["data.path", "data=files"]),
        ("task=text data=files", ["data.path"]),
        ("task=text data=files data.path=résumé(1).txt", ["résumé(1).txt"]),
        ("channel=function constraint.peak=1", ["channel.target"]),
        ("channel=function channel.target=nowhere.f", ["nowhere.f", "module.function"]),
        ("channel=function channel.target=numpy.tanh", ["no constraint", "constraint.peak"]),
        ("channel=poisson snr_db=3", ["snr_db sets nothing"]),
        ("channel=measured", ["channel.path"]),
        ("channel=ma1 model=nit", ["model Nit", "model=nit_lstm"]),
        ("channel=ma1 estimator=mine", ["estimator Mine", "estimator=dine_lstm"]),
        ("channel=ma1 channel.alpha=2", ["channel.alpha"]),
        ("channel=mimo model=atoms", ["model Atoms", "model=nit"]),
        ("channel=mimo channel.matrix=[[1,2],[3]]", ["channel.matrix"]),
        ("channel=mimo estimator=exact constraint.peak=2", ["power limit alone"]),
        ("estimator=ksg", ["estimator=ksg", "mine"]),
        ("task=mi", ["data.path"]),
        ("task=mi estimator=exact", ["estimator=exact", "ksg"]),
        ("task=mi data=sotu", ["data=sotu", "samples"]),
        ("task=text data=samples", ["data=samples", "files"]),
        ("task=text channel=mimo", ["channel=mimo", "rayleigh"]),
        ("hydra/launcher=joblib", ["joblib", "-m"]),
        ("task=evaluate", ["run="]),
        ("task=evaluate run=.", ["no finished"]),
        ("task=report run=nowhere", ["nowhere"]),
        ("-m estimator=mine,none", ["estimator=none"]),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(semcomm, tmp_path, command, names):
    message, out, _ = semcomm(command)
    assert message.startswith("semcomm: ")
    assert "\n" not in message
    assert all(name in message for name in names), message
    assert not out
    assert not list(tmp_path.iterdir())


def imports_and_output(option):
    command = [sys.executable, "-X", "importtime", "-m", "semcomm.train", option]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "semcomm.errors" in done.stderr
    return done.stderr, done.stdout


def test_help_lists_the_groups_without_importing_torch():
    imports, out = imports_and_output("--help")
    assert all(word in out for word in ("task:", "experiment:", "optical_mean", "smoke"))
    assert "torch" not in imports


def test_version_names_the_release_and_its_source_without_importing_libraries():
    imports, out = imports_and_output("--version")
    assert out == f"semcomm {metadata.version('semcomm')} (source {this_semcomm()['source']})\n"
    assert not any(name in imports for name in ("torch", "numpy", "hydra"))
