"""The `semcomm` command: compose, validate, dispatch, and print errors in one line."""

import io
import sys

from semcomm.errors import UserError, exit_as_failure, explain

# Modules are imported where they are needed, so that --version and --help answer at once.


def _show(arguments: list[str]) -> None:
    """--cfg job: a YAML document for each job."""
    from dataclasses import asdict

    from omegaconf import OmegaConf

    from semcomm.cli.compose import plan_jobs
    from semcomm.reports.settings import ReportSettings
    from semcomm.resolver.request import Incomplete

    try:
        plan = plan_jobs(arguments)
        is_shown = plan.sources or plan.report != ReportSettings()
        report = OmegaConf.to_yaml({"report": asdict(plan.report)}) if is_shown else ""
        print("---\n".join(job.shown() + report for job in plan.jobs), end="")
    except Incomplete as error:  # the keys found so far help the user to complete the command
        print(OmegaConf.to_yaml({k: v for k, v in error.settings.items() if v is not None}), end="")
        print(f"# The other keys depend on these, and {error}")


def run(arguments: list[str]) -> int:
    """The command with these arguments. A fault in them raises `UserError`."""
    if "--version" in arguments:
        from semcomm.runs.version import describe, this_semcomm

        print(describe([this_semcomm()]))
        return 0
    if {"-h", "--help"} & set(arguments):
        from semcomm.cli.help import help_text

        print(help_text())
        return 0
    from semcomm.cli.compose import parse_arguments, plan_jobs

    if parse_arguments(arguments).cfg:
        _show(arguments)
        return 0
    plan = plan_jobs(arguments)
    from semcomm.cli import jobs

    return jobs.run_single(plan) if plan.keys is None else jobs.run_sweep(plan)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # tables have ± and ∞, which some encodings lack
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with exit_as_failure():
            code = run(sys.argv[1:])
        sys.exit(code)
    except (UserError, OSError) as error:
        sys.exit(f"semcomm: {explain(error)}")
    except KeyboardInterrupt:
        print("semcomm: interrupted; the same command with the same out resumes", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
