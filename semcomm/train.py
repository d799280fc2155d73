"""The `semcomm` command: compose, validate, dispatch, and print errors in one line."""

import os
import sys

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from semcomm.cli.compose import INFORMATION_FLAGS, plan_jobs, settle
from semcomm.cli.help import help_text
from semcomm.errors import UserError, explain


@hydra.main(config_path="pkg://semcomm.conf", config_name="config", version_base="1.3")
def _launched_job(config: DictConfig) -> None:
    """One job of a sweep, in whichever process Hydra's launcher has put it."""
    from semcomm.cli.jobs import run_sweep_job

    state = HydraConfig.get()
    choices = dict(state.runtime.choices)
    run_sweep_job(settle(config, choices, list(state.overrides.task)), choices["hydra/launcher"])


def run(arguments: list[str]) -> int:
    """The command with these arguments. A fault in them raises `UserError`."""
    if {"-h", "--help"} & set(arguments):
        print(help_text())
        return 0
    if INFORMATION_FLAGS & {argument.partition("=")[0] for argument in arguments}:
        _launched_job()
        return 0
    plan = plan_jobs(arguments)
    from semcomm.cli import jobs  # slow to import, so only once the command is known to be sound

    if plan.keys is None:
        return jobs.run_single(plan.jobs[0])

    def launch(extra: list[str]) -> None:
        os.environ["HYDRA_FULL_ERROR"] = "1"
        sys.argv = [sys.argv[0], *plan.hydra_arguments, *extra]
        _launched_job()

    return jobs.run_sweep(plan, launch)


def main() -> None:
    try:
        sys.exit(run(sys.argv[1:]))
    except (UserError, OSError) as error:
        sys.exit(f"semcomm: {explain(error)}")
    except KeyboardInterrupt:
        print("semcomm: interrupted; the same command with the same out resumes", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
