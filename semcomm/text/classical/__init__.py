"""Separate source and channel coding."""

from semcomm.text.classical.huffman_ldpc import HuffmanLdpc
from semcomm.text.classical.huffman_rs import HuffmanRs
from semcomm.text.classical.lm_coded import LmLdpc, LmPolar

__all__ = ["HuffmanLdpc", "HuffmanRs", "LmLdpc", "LmPolar"]
