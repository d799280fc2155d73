"""The physical layer: the one place where frames cross a channel."""

from semcomm.text.phy.base import Crossing, PhysicalLayer, medium_of
from semcomm.text.phy.flat import Ideal, Pilots

__all__ = ["Crossing", "Ideal", "PhysicalLayer", "Pilots", "medium_of"]
