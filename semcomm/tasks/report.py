"""task=report: tables and figures from the files of a run or sweep. It makes no run of its own."""

from typing import ClassVar

from semcomm.tasks.base import Task


class ReportTask(Task):
    uses: ClassVar = {"run"}
