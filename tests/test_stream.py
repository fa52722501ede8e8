import numpy as np
from scipy import stats

from qbet_cli.kernels.stream import Stream


def test_a_number_depends_only_on_seed_trial_name_and_place():
    whole = Stream(3, range(40)).normal("w", (7, 3))
    np.testing.assert_array_equal(Stream(3, [39, 5]).normal("w", (7, 3)), whole[[39, 5]])
    np.testing.assert_array_equal(Stream(3, 5).normal("w", (7, 3)), whole[[5]])
    for other in (Stream(4, range(40)).normal("w", (7, 3)), Stream(3, range(40)).normal("v", (7, 3))):
        assert not np.isin(other, whole).any()


def test_distributions():
    stream = Stream(0, range(200))
    assert stats.kstest(stream.uniform("u", (500,), -2, 3).ravel(), stats.uniform(-2, 5).cdf).pvalue > 0.01
    assert stats.kstest(stream.normal("n", (500,)).ravel(), "norm").pvalue > 0.01


def test_neighbours_are_uncorrelated():
    x = Stream(0, range(1000)).uniform("u", (1000,))
    for a, b in ((x[1:], x[:-1]), (x[:, 1:], x[:, :-1]), (x, Stream(1, range(1000)).uniform("u", (1000,)))):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.004


def test_trials_never_share_a_seed_word():
    assert len(set(Stream(0, range(200_000)).words("factory"))) == 200_000
