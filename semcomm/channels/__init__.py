"""Channel laws, shared by the capacity and text tasks."""

from semcomm.channels.base import Channel
from semcomm.channels.complex_channel import ComplexChannel
from semcomm.channels.complex_gaussian import ComplexAwgn
from semcomm.channels.fading import Rician
from semcomm.channels.function import FunctionChannel
from semcomm.channels.gaussian import Awgn
from semcomm.channels.laws import ScalarLaw
from semcomm.channels.matrix import MatrixChannel
from semcomm.channels.mimo import Mimo
from semcomm.channels.moving_average import MovingAverage
from semcomm.channels.noncoherent import NoncoherentRayleigh
from semcomm.channels.poisson import Poisson

__all__ = [
    "Awgn",
    "Channel",
    "ComplexAwgn",
    "ComplexChannel",
    "FunctionChannel",
    "MatrixChannel",
    "Mimo",
    "MovingAverage",
    "NoncoherentRayleigh",
    "Poisson",
    "Rician",
    "ScalarLaw",
]
