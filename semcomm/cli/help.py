"""The text of --help."""

import textwrap

from semcomm.parts import options
from semcomm.resolver.request import GROUPS

TEMPLATE = """\
semcomm: channel capacity and text semantic communication experiments

  semcomm task=capacity channel=awgn estimator=mine snr_db=20 trials=10
  semcomm task=capacity channel=optical_mean estimator=exact snr_db=10
  semcomm task=text channel=rayleigh data=files data.path=my-text.txt
  semcomm -m task=capacity estimator=mine,smile snr_db=0,10,20    (a sweep)
  semcomm task=report 'run=[outputs/mine,outputs/baselines]' out=outputs/figure

Groups, chosen as group=option:

{groups}

Common keys: seed, device, out, threads, trials, snr_db, unit, constraint.power, constraint.mean,
constraint.peak, constraint.nonnegative, train.steps, train.batch_size, eval.snr_db,
eval.sentences, symbols_per_word, report.metric, report.labels.NAME, report.band.

Add --cfg job to a command to see all of its keys, and --config-dir DIR for your own options.
semcomm --version prints the release, and the fingerprint of its source."""


def help_text() -> str:
    lines = [
        textwrap.fill(
            ", ".join(options(group)),
            100,
            initial_indent=f"  {group}:".ljust(14),
            subsequent_indent=" " * 14,
            break_on_hyphens=False,
        )
        for group in GROUPS
    ]
    return TEMPLATE.format(groups="\n".join(lines))
