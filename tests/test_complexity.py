import antropy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qbet_cli import lz_complexity
from qbet_cli.complexity.lz76 import pack
from qbet_cli.complexity.scores import TOP, score, ties
from qbet_cli.models.probes import bit_strings


def phrases(text):
    count = start = 0
    while start < len(text):
        end = start + 1
        while end <= len(text) and text[start:end] in text[: end - 1]:
            end += 1
        count, start = count + 1, end
    return count


def reference(text):
    return np.log2(len(text)) * (1 if len(set(text)) == 1 else (phrases(text) + phrases(text[::-1])) / 2)


def test_published_values():
    assert phrases("0001101001000101") == phrases("1001111011000010") == 6
    bits = bit_strings(5).numpy()
    tables = [bits.all(1), bits[:, 0], bits.sum(1) > 2, bits.sum(1) % 2, np.zeros(32), np.ones(32)]
    assert [lz_complexity(each) for each in tables] == [12.5, 15, 30, 45, 5, 5]


@pytest.mark.parametrize("n_bits", range(2, 11))
def test_matches_the_reference_and_antropy(n_bits):
    random = np.random.default_rng(n_bits)
    rows = random.random((300, 2**n_bits)) < random.random((300, 1)) ** 3
    rows[:40] = [np.resize(row[: 1 + i], len(row)) for i, row in enumerate(rows[40:80])]  # periodic
    found = lz_complexity(rows)
    for row, value in zip(rows.astype(np.uint32), found, strict=True):
        assert value == reference("".join(map(str, row)))
        if row.any() and not row.all():
            assert value == n_bits * (antropy.lziv_complexity(row) + antropy.lziv_complexity(row[::-1])) / 2
    assert found.max() <= TOP[n_bits]


@given(st.text("01", min_size=2, max_size=150))
def test_any_length(text):
    assert lz_complexity(text) == pytest.approx(reference(text))


@pytest.mark.parametrize("n_bits", [2, 3, 4])
def test_the_top_is_the_largest_complexity(n_bits):
    assert lz_complexity(bit_strings(2**n_bits).numpy()).max() == TOP[n_bits]


@pytest.mark.parametrize("n_bits", range(6, 11))
def test_the_top_is_the_bound_from_distinct_phrases(n_bits):
    lengths = np.repeat(np.arange(1, 11), 2 ** np.arange(1, 11))
    assert n_bits * ((lengths.cumsum() < 2**n_bits).sum() + 1) == TOP[n_bits]


@pytest.mark.parametrize("bad", ["", "012", [0.2, 0.7], np.zeros((2, 2, 2))])
def test_other_input_is_refused(bad):
    with pytest.raises(ValueError, match="lz_complexity takes"):
        lz_complexity(bad)


@pytest.mark.parametrize("n_bits", [2, 5, 7])
def test_scores(n_bits):
    rows = np.random.default_rng(0).random((500, 2**n_bits)) < 0.5 / 2**n_bits
    found, values = score(pack(rows), n_bits), lz_complexity(rows)
    levels = np.arange(0, TOP[n_bits], 0.5)
    assert found.auc == pytest.approx(sum((values <= level).mean() for level in levels) / 2)
    assert found.exp == len(np.unique(rows, axis=0)) / 500
    assert found.constant == (rows.all(1) | ~rows.any(1)).mean()
    assert found.auc_se == pytest.approx(values.std(ddof=1) / 500**0.5)


def test_ties_are_paired():
    noise = np.random.default_rng(0).normal(0, 10, 1000)
    assert ties(noise, noise, 2)
    assert not ties(noise + 0.01, noise, 2)


def test_equal_designs_seldom_fail_to_tie_with_their_leader():
    random, separated = np.random.default_rng(0), []
    for _ in range(60):
        designs = random.normal(0, 8, (82, 1000))
        leader = designs[designs.mean(1).argmin()]
        separated.append(np.mean([not ties(each, leader, 82) for each in designs]))
    assert np.mean(separated) < 0.05
    assert not ties(random.normal(2.5, 8, 1000), random.normal(0, 8, 1000), 82)
