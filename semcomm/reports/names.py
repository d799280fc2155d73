"""What options, settings and metrics are called in a figure or a table."""

import math
import re

OPTIONS = {
    "model": {
        "deepsc_paper": "DeepSC",
        "deepsc": "DeepSC, accelerated",
        "per_word": "Per-word control, no context",
        "bilstm_jscc": "BiLSTM JSCC",
        "lm_jscc": "LM-JSCC",
        "huffman_rs": "Huffman + RS",
        "huffman_rs_best": "Huffman + RS, best modulation and code",
        "huffman_ldpc": "Huffman + LDPC",
        "lm_ldpc": "LM + LDPC",
        "huffman_turbo": "Huffman + turbo",
        "lm_turbo": "LM + turbo",
        "lm_polar": "LM + polar",
        "classify_first": "Classify, then send the label",
        "nit": "NIT",
        "nit_lstm": "recurrent NIT",
        "atoms": "mass points",
        "points": "moving points",
    }
    | {name: name.upper() for name in ("qam", "pam", "psk")},
    "estimator": {
        "none": "no MI term",
        "infonce": "InfoNCE",
        "chi2": "chi-squared",
        "dine_lstm": "recurrent DINE",
        "exact": "exact solver",
        "auto": "default estimator",
    }
    | {name: name.upper() for name in ("mine", "smile", "nwj", "tuba", "js", "dine", "ksg")},
    "channel": {
        "awgn": "AWGN",
        "awgn_complex": "complex AWGN",
        "awgn_peak": "AWGN, peak limit",
        "optical": "optical, power limit",
        "optical_mean": "optical, mean limit",
        "optical_peak": "optical, peak limit",
        "rayleigh": "Rayleigh fading",
        "rayleigh_noncoherent": "noncoherent Rayleigh fading",
        "rician": "Rician fading",
        "gilbert_elliott": "Gilbert-Elliott",
        "phase_noise": "phase noise",
        "poisson": "Poisson",
        "ma1": "MA(1) noise",
        "mimo": "MIMO",
        "isi": "ISI",
        "mac_awgn": "Gaussian multiple access",
        "mac_optical": "optical multiple access",
        "mac_table": "discrete multiple access",
        "wiretap_awgn": "Gaussian wiretap",
    },
    "model.shaping": {"none": "unshaped", "maxwell_boltzmann": "Maxwell-Boltzmann shaping"}
    | {name: f"{name} shaping" for name in ("probabilistic", "geometric", "joint")},
    "phy": {"ideal": "ideal layer", "ofdm": "OFDM"},
    "phy.feedback": {"snr": "SNR feedback", "none": "no feedback"},
    "prior": {"ngram": "n-gram prior", "pretrained": "pretrained prior"},
    "corpus": {"europarl": "Europarl", "europarl_deepsc": "Europarl (DeepSC's set)"}
    | {"sotu": "State of the Union"},
}
PHRASES = {
    "symbols_per_word": "{} symbols per word",
    "phy.qam": "{}-QAM",
    "harq.rounds": "HARQ with {} rounds",
    "train.init": "started from {}",
    "train.steps": "{} steps",
    "train.snr_db": "trained at {} dB",
    "train.mi_weight": "MI weight {}",
    "eval.split": "{} split",
    "prior.name": "{}",
    "unit": "{}",
}
METRICS = {
    "wer": "word error rate",
    "sentence_error": "sentence error rate",
    "chrf": "chrF",
    "accuracy_sent": "accuracy on the sent text",
    "similarity": "sentence similarity",
    "sentence_bleu1_novel": "sentence BLEU-1, novel",
    "sentence_bleu1_near_duplicate": "sentence BLEU-1, near-duplicates",
    "near_duplicate_share": "share of near-duplicates",
    "weight_bytes": "weights",
    "table_bytes": "tables",
    "papr_db": "peak-to-average power",
    "measured_snr_db": "measured SNR",
    "achieved": "true rate of the input",
    "lower": "capacity, lower bound",
    "upper": "capacity, upper bound",
    "rate_1": "rate of sender 1",
    "rate_2": "rate of sender 2",
    "gmi": "GMI",
    "ngmi": "normalised GMI",
    "gmi_gaussian": "GMI, Gaussian receiver",
    "normal_approximation": "short blocks",
}
METRICS |= {f"bleu{order}": f"corpus BLEU-{order}" for order in range(1, 5)}
METRICS |= {f"sentence_bleu{order}": f"sentence BLEU-{order}" for order in range(1, 5)}
SHARES = (
    r"(sentence_)?bleu\d.*|chrf|accuracy(_sent)?|sentence_error|.*_share|ber|ser|ngmi|similarity"
)


def metric_range(metric: str, unit: str) -> tuple[float, float]:
    """What a metric can't leave. That of a user's own metric isn't known."""
    if re.fullmatch(SHARES, metric):
        return -1 if metric == "similarity" else 0, 1
    is_positive = metric == "wer" or unit not in ("", "dB")
    return 0 if is_positive else -math.inf, math.inf


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def key_name(key: str) -> str:
    """
    >>> key_name("model.seed_distribution"), key_name("estimator.width")
    ('seed distribution', 'estimator width')
    """
    leaf = re.sub(r"^(model|channel|constraint|phy|train|eval)\.(arguments\.)?", "", key)
    return " ".join(re.sub(r"[._]", " ", leaf.replace("_target_", "class")).split())


def phrase(key: str, value: str) -> str:
    """
    >>> phrase("model.width", "64"), phrase("trained.channel", "awgn"), phrase("phy.qam", "16")
    ('width 64', 'trained on AWGN', '16-QAM')
    """
    if key.startswith("trained."):
        inner = key.removeprefix("trained.")
        return f"trained {'with' if '.' in inner else 'on'} {phrase(inner, value)}"
    if key in OPTIONS or key == "data":
        return OPTIONS.get(key, {}).get(value, value)
    if value in ("True", "False"):
        return "no " * (value == "False") + key_name(key)
    return PHRASES[key].format(value) if key in PHRASES else f"{key_name(key)} {value}"


def metric_name(metric: str, unit: str = "") -> str:
    """
    >>> metric_name("sentence_bleu4"), metric_name("estimate", "nats")
    ('sentence BLEU-4', 'estimate (nats)')
    """
    name = METRICS.get(metric, re.sub("^loss ", "loss term: ", metric.replace("_", " ")))
    return f"{name} ({unit})" if unit not in ("", "count") and unit not in name.split() else name


def snr_name(kind: str) -> str:
    return "Es/N0 (dB)" if kind in ("text", "send") else "SNR (dB)"
