import math

import numpy as np
import pytest
import torch
from scipy import special, stats

from semcomm.fitting.loop import Schedule, UntilPlateau, fit, fit_rows
from semcomm.fitting.mixture import CorrelatedHead, GaussianHead, MixtureNetwork, StudentHead
from semcomm.fitting.scaling import canonical_pairs, tail_compression
from semcomm.randomness import Rng


def random_law(kind, rows=1):
    rng = Rng(0)
    head = kind(2, 3, rng)
    return head(0.5 * rng.normal(1, head.size, 1).expand(-1, -1, rows))


def parts(law):
    means, scales = law.means[0, ..., 0].T.detach(), law.log_scales[0, ..., 0].T.exp().detach()
    return law.log_weights[0, :, 0].detach().numpy(), means.numpy(), scales.numpy()


def test_each_head_has_the_density_that_scipy_gives():
    y = np.array([0.3, -1.2])
    laws = [random_law(kind) for kind in (GaussianHead, CorrelatedHead, StudentHead)]
    for law in laws:
        log_weights, means, scales = parts(law)
        terms = []
        for k in range(3):
            shear = law.shear[0, :, :, k, 0].detach() if hasattr(law, "shear") else np.eye(2)
            root = np.linalg.solve(shear, np.diag(scales[k]))
            freedom = law.freedom[0, k].item() if hasattr(law, "freedom") else np.inf
            terms.append(stats.multivariate_t(means[k], root @ root.T, freedom).logpdf(y))
        found = law.log_density(torch.tensor(y).float()[:, None]).item()
        assert found == pytest.approx(special.logsumexp(log_weights + terms), abs=1e-4)


def test_draws_follow_the_laws_own_distribution_and_masses():
    law = random_law(GaussianHead, 20_000)
    y = law.draw(Rng(1)).detach()
    for levels in law.distribution(y)[0].detach():
        assert stats.kstest(levels, "uniform").pvalue > 1e-3
    inside = ((y > -0.5) & (y < 1)).all(1).float().mean().item()
    mass = law.log_mass(torch.full((2, 1), -0.5), torch.ones(2, 1))[0, 0].exp().item()
    assert inside == pytest.approx(mass, abs=0.012)


def test_a_network_learns_the_entropy_of_noise_that_grows_with_the_input():
    rng = Rng(0)
    x = rng.uniform(20_000, 1) + 0.5
    y = x.square() + x * rng.normal(20_000, 1)
    network = MixtureNetwork(1, [16], GaussianHead(1, 2, rng), rng)

    def log_likelihood(x, y):
        return network(x.T[None]).log_density(y.T)[0]

    history = fit_rows(network, log_likelihood, (x, y), 256, Schedule(300, 0.02), rng)
    truth = stats.norm(x[:2001].square(), x[:2001]).logpdf(y[:2001]).mean()
    assert history.best == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize("kind", [Schedule, UntilPlateau])
def test_the_weights_that_validated_best_are_kept(kind):
    network = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(network.weight)

    def validate():
        return -abs(network.weight.item() - 1)

    history = fit(network, lambda: network.weight[0], validate, kind(400, 0.02, 5), Rng(0))
    assert validate() == history.best > -0.06
    assert min(history.scores.values()) < -0.3


def test_training_gives_up_behind_a_rival_and_survives_a_lost_score():
    network = torch.nn.Linear(1, 1)
    start = network.weight.item()
    schedule = Schedule(1000, 0.1, check_every=10, rival=0.0, min_steps=30)
    history = fit(network, lambda: network.weight[0], lambda: math.nan, schedule, Rng(0))
    assert (max(history.scores), history.best, network.weight.item()) == (30, -math.inf, start)


def test_canonical_correlations_see_through_a_mixing_of_the_columns():
    rho, random = np.array([0.9, 0.4]), np.random.default_rng(0)
    latent = np.block([[np.eye(2), np.diag(rho)], [np.diag(rho), np.eye(2)]])
    mixing = np.kron(np.eye(2), random.normal(size=(2, 2)))
    found = canonical_pairs(torch.from_numpy(mixing.T @ latent @ mixing), 2, 1e-12)
    assert found.correlations[0].tolist() == pytest.approx(rho, abs=1e-6)


def test_tail_compression_keeps_the_order_and_the_bulk():
    sample = torch.from_numpy(np.sort(np.random.default_rng(0).standard_cauchy(2000)))[:, None]
    compressed = tail_compression(sample)(sample)
    assert (compressed.diff(dim=0) > 0).all()
    assert torch.allclose(compressed[200:-200], sample[200:-200])
    assert compressed.abs().max() < sample.abs().max() / 5
