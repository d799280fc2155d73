"""Priors: the language models that `lm_jscc` and the separate links are handed."""

from semcomm.text.language.pretrained import PretrainedPrior
from semcomm.text.language.prior import Expansion, NgramPrior, Prior

__all__ = ["Expansion", "NgramPrior", "PretrainedPrior", "Prior"]
