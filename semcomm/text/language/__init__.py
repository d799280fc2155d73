"""Priors: the language models of `lm_jscc`, `lm_polar` and `lm_ldpc`."""

from semcomm.text.language.pretrained import PretrainedPrior
from semcomm.text.language.prior import Decompressed, NgramPrior, Prior

__all__ = ["Decompressed", "NgramPrior", "PretrainedPrior", "Prior"]
