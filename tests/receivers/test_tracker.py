import numpy as np

from semcomm.receivers.tracker import Signals, Tracker


def test_gains_stay_finite_where_the_input_is_constant_and_there_is_no_noise():
    sent = np.full((12_000, 2), [3, 1], np.float32)
    signals = Signals(2 * sent[:, :1], sent, np.arange(len(sent)))
    gains = Tracker(np.zeros((1, 2), np.float32), 0.0, 1e-8, (2000.0,)).gains(signals)
    assert signals.errors(gains)[1:].max() < 1e-3 * signals.received.max() ** 2
