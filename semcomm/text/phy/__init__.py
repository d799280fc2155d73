"""The physical layer: the one place where frames cross a channel."""

from semcomm.text.phy.base import Crossing, PhysicalLayer, medium_of
from semcomm.text.phy.flat import Ideal, Pilots
from semcomm.text.phy.ofdm import Ofdm

__all__ = ["Crossing", "Ideal", "Ofdm", "PhysicalLayer", "Pilots", "medium_of"]
