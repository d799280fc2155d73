"""From what the user chose to every setting of a job, in Python and on the command line alike."""

from semcomm.resolver.keys import EVERY_TASK, Chosen, Group, Keys
from semcomm.resolver.request import Settings

__all__ = ["EVERY_TASK", "Chosen", "Group", "Keys", "Settings"]
