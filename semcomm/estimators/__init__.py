"""Neural estimators of mutual information, shared by the capacity and text tasks."""

from semcomm.estimators.base import Estimator
from semcomm.estimators.chi_square import ChiSquare
from semcomm.estimators.dine import Dine
from semcomm.estimators.dine_lstm import DineLstm
from semcomm.estimators.direct import Classifier, InfoNce, JensenShannon, Mine, Nwj, Smile, Tuba
from semcomm.estimators.likelihood import Likelihood

__all__ = [
    "ChiSquare",
    "Classifier",
    "Dine",
    "DineLstm",
    "Estimator",
    "InfoNce",
    "JensenShannon",
    "Likelihood",
    "Mine",
    "Nwj",
    "Smile",
    "Tuba",
]
