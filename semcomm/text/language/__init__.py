"""Priors: the language models that `lm_jscc` and `lm_ldpc` are handed."""

from semcomm.text.language.prior import NgramPrior, Prior

__all__ = ["NgramPrior", "Prior"]
