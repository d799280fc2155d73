"""The mutual information of a data set."""

from semcomm.estimate import Estimate
from semcomm.mi.api import mutual_information
from semcomm.mi.auto import Auto
from semcomm.mi.ksg import Ksg
from semcomm.mi.method import FitSettings, Method

__all__ = ["Auto", "Estimate", "FitSettings", "Ksg", "Method", "mutual_information"]
