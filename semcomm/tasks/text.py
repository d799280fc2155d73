"""task=text: train a link if it learns, then score it against SNR."""

from collections.abc import Iterator, Mapping
from types import NoneType
from typing import ClassVar

from tqdm import tqdm

from semcomm.errors import require
from semcomm.estimators import Estimator
from semcomm.runs.checkpoints import load_arrays, save_arrays, save_weights
from semcomm.runs.folder import RunFolder
from semcomm.runs.results import Row
from semcomm.schema import Config
from semcomm.tasks.base import Group, exceeds
from semcomm.tasks.links import CHANNEL, LINK, TABLES, WEIGHTS
from semcomm.tasks.scoring import ScoringSettings, ScoringTask, as_list
from semcomm.text import terms
from semcomm.text.corpus.sources import Source
from semcomm.text.training import Reading, Trainer, TrainingSettings


class TextTask(ScoringTask):
    groups: ClassVar = {
        "channel": CHANNEL,
        "model": LINK,
        "estimator": Group((Estimator, NoneType)),
        "data": Group(Source, "sotu"),
    }
    sections: ClassVar = {"train": TrainingSettings, "eval": ScoringSettings}
    uses: ClassVar = {"symbols_per_word"}

    def __init__(self, config: Config, typed: Mapping[str, str]) -> None:
        super().__init__(config, typed)
        self.link, self.estimator = self.build("model"), self.build("estimator")
        self.require_fit(
            "estimator",
            self.estimator is None
            or (isinstance(self.estimator, Estimator) and self.estimator.takes_fades),
            "classifier, mine, smile, nwj, tuba, js, infonce or none",
        )
        if self.link.learns:
            snrs = as_list(config.train.snr_db)
            require(
                len(snrs) in (1, 2) and snrs[0] <= snrs[-1],
                f"train.snr_db is {config.train.snr_db}; give one value, or [low,high]",
            )
            self.training = TrainingSettings(**{**config.train, "snr_db": (snrs[0], snrs[-1])})
        else:
            # A sweep over models may name an estimator for the learned ones among them.
            in_model_sweep = {"model", "case"} & set(config.sweep or [])
            require(
                typed.get("estimator", "none") == "none" or in_model_sweep,
                f"model={self.name('model')} doesn't learn, so it takes no estimator; "
                "choose estimator=none",
            )
        self.prepare_scoring()

    def run(self, folder: RunFolder) -> Iterator[Row]:
        self.announce_corpus(folder)
        with tqdm(total=3, desc="preparing the link", leave=False, disable=None) as bar:
            if not (folder / TABLES).exists():
                save_arrays(
                    folder / TABLES, terms.tabulate(self.link, self.corpus, self.config.seed)
                )
            bar.update()
            terms.build(self.link, load_arrays(folder / TABLES), self.device, self.config.seed)
            bar.update()
            self.calibrate(folder)
        trained = self._train(folder) if self.link.learns else []
        yield from self.score(folder)
        yield from trained

    def _reading_row(self, reading: Reading, step: int | None, capacity: float) -> Row:
        _, metric, value, stderr = reading
        low, high = self.training.snr_db
        flag = "above_bound" if metric == "estimate" and exceeds(value, stderr, capacity) else ""
        snr_db = low if low == high else None
        return self.information_row(metric, value, stderr, step=step, snr_db=snr_db, flag=flag)

    def _train(self, folder: RunFolder) -> list[Row]:
        trainer = Trainer(
            self.link, self.corpus, self.phy, self.estimator, self.config.seed, self.training
        )
        low, high = self.training.snr_db
        capacity = self.phy.capacity(high)
        ceiling = [self.information_row("upper", capacity, snr_db=low, kind="exact")] * (
            low == high
        )

        def trace() -> list[Row]:
            return [self._reading_row(r, r.step, capacity) for r in trainer.readings] + ceiling

        checkpoint = self.checkpoint(folder, trainer, trace)
        trainer.run(checkpoint)
        checkpoint.save()
        folder.note(calibration=trainer.finish())
        save_weights(folder / WEIGHTS, self.link)
        kept = [reading for reading in trainer.readings if reading.step == trainer.best["step"]]
        return [
            *(self._reading_row(reading, None, capacity) for reading in kept),
            *ceiling,
            self.row("train_sentences_per_second", trainer.sentences / trainer.seconds, unit="1/s"),
            self.row("train_seconds", trainer.seconds, unit="s"),
        ]
