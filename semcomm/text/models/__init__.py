"""Learned links."""

from semcomm.text.learned import LearnedLink
from semcomm.text.models.bilstm import BiLstmJscc
from semcomm.text.models.deepsc import DeepSC
from semcomm.text.models.deepsc_paper import DeepSCPaper
from semcomm.text.models.lm_jscc import LmJscc
from semcomm.text.models.per_word import PerWord
from semcomm.text.models.word_link import WordLink

__all__ = ["BiLstmJscc", "DeepSC", "DeepSCPaper", "LearnedLink", "LmJscc", "PerWord", "WordLink"]
