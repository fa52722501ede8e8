import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import point
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from qbet_cli.report import statistics
from qbet_cli.report.answer import compared
from qbet_cli.report.difference import between_predictions, between_seeds
from qbet_cli.report.groups import ScreeningGroup, TrainingGroup
from qbet_cli.report.standings import Contrast
from qbet_cli.report.verdict import verdict
from qbet_cli.store.files import read_record, write_record
from qbet_cli.store.records import RunResult, Scored
from qbet_cli.store.rows import ScreenRow, StoredRun, by_configuration
from qbet_cli.tasks.images import KIND

SWEEP = "screen width=8 depth=1 qsam=classical,v1,v2 reps=1,2 init=xavier trials=50 -m"


def judged(relation, trained=range(40), noise=0, constant=0.5):
    """The verdict on 40 made-up configurations whose accuracy is `relation` of their AUC."""
    random, screened, runs, base = np.random.default_rng(0), [], [], point()
    for i in range(40):
        own = replace(base, model=base.model.but(reps=i, measurement="probs" if i < 20 else "paulis"))
        scores = Scored.model_construct(auc=48 - i / 4, total_params=100 + i % 3, constant=constant)
        screened.append(ScreenRow(own.screening(), scores))
        level = relation(scores.auc, random)
        for run in own.runs("data") if i in trained else ():
            metrics = {name: level + random.normal(0, 0.3) + noise * run.seed for name in base.options.metrics}
            runs.append(StoredRun(RunResult.model_construct(spec=run, metrics=metrics), "done"))
    group = TrainingGroup(KIND, by_configuration(runs), "", ScreeningGroup(None, screened, ""))
    return " ".join(verdict(group, "auc", 10))


def test_a_strong_relation():
    text = judged(lambda auc, random: auc)
    assert text.startswith("The ranking held")
    assert re.search(r"Spearman is (0\.9|1\.0)", text)
    assert re.search(r"amplitude with probs, (0\.9|1\.0)", text)


def test_a_null_relation():
    assert judged(lambda auc, random: random.normal(50, 3)).startswith("No evidence")


def test_an_inverted_relation():
    assert judged(lambda auc, random: 100 - auc).startswith("The ranking was inverted")


def test_too_few_too_narrow_and_within_noise():
    few = judged(lambda auc, random: auc, [0, 9, 20, 39])
    assert "too few points" in few
    assert "Spearman" not in few
    assert "too few to tell" in judged(lambda auc, random: auc, range(0, 40, 6))
    assert "spans 30% of the ranking" in judged(lambda auc, random: auc, range(12))
    assert "no more than their seeds do" in judged(lambda auc, random: 50, noise=2)
    assert "Over 95% constant" in judged(lambda auc, random: auc, constant=0.96)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 30)), min_size=5, max_size=25))
def test_correlations_match_scipy(pairs):
    x, y = np.array(pairs, float).T
    assume(statistics.can_correlate(x, y))
    rho, tau = statistics.rank_correlations(x, y)
    assert (rho.value, tau.value) == pytest.approx((stats.spearmanr(x, y)[0], stats.kendalltau(x, y)[0]))
    if len(x) > 15:
        assert statistics.spearman_p(x, y) == pytest.approx(stats.spearmanr(x, y)[1], abs=1e-9)


def test_few_points_get_an_exact_p_value():
    """Of the 120 orders of five points, 5 correlate at 0.9 or more, and 5 at -0.9 or less."""
    assert statistics.spearman_p(np.arange(5.0), np.array([0.0, 1, 2, 4, 3])) == pytest.approx(10 / 120)


@pytest.mark.parametrize(("examples", "seeds", "balanced"), [(30, 3, False), (300, 3, True), (3000, 5, False)])
def test_the_interval_covers_the_true_gap(examples, seeds, balanced):
    """Examples differ in how hard they are for each model, and seeds in how good they are."""
    random, covered, by_seeds_alone = np.random.default_rng(0), [], []
    for _ in range(400):
        right = []
        for level in (0.8, 0.75):
            knows = random.random(examples) < level
            slips = random.random((seeds, examples)) < random.uniform(0, 0.04, (seeds, 1))
            right.append(knows & ~slips)
        classes = (np.arange(examples) % 5 == 0).astype(int) if balanced else None
        for gap, hits in [
            (between_predictions(*right, classes), covered),
            (between_seeds(*(100 * each.mean(1) for each in right)), by_seeds_alone),
        ]:
            hits.append(gap.interval.low <= 5 * 0.98 <= gap.interval.high)
    assert 0.93 <= np.mean(covered) <= 0.99
    assert np.mean(by_seeds_alone) < np.mean(covered)


def test_outcomes():
    right = np.arange(20_000) % 10 > 0
    worse = right & (np.arange(20_000) % 20 != 1)
    assert between_predictions(right[None], worse[None]).outcome(1) == "ahead"
    assert between_predictions(worse[None], right[None]).outcome(1) == "behind"
    assert between_predictions(right[None], right[None]).outcome(1) == "equivalent"
    few = between_predictions(right[None, :40], worse[None, :40])
    assert few.outcome(1) == "cannot tell"
    needed = few.examples_needed(1)
    assert between_predictions(right[None, :needed], worse[None, :needed]).outcome(1) == "ahead"


def test_a_gap_that_rounds_to_zero_has_no_minus_sign():
    gap = between_seeds([49.0, 51.0], [49.01, 51.01])
    assert ": +0.0 points" in compared("one", "another", Contrast("f1", gap), margin=1)


def test_intervals_match_scipy():
    random = np.random.default_rng(0)
    x = random.normal(size=30)
    y = x + random.normal(size=30)
    expected = stats.bootstrap(
        (x, y), lambda a, b: stats.spearmanr(a, b)[0], paired=True, n_resamples=1000, method="percentile", rng=0
    )
    assert statistics.rank_correlations(x, y)[0][1:] == pytest.approx(tuple(expected.confidence_interval), abs=0.05)
    assert between_seeds(x[:3], y[:5]).interval[1:] == pytest.approx(
        tuple(stats.ttest_ind(x[:3], y[:5], equal_var=False).confidence_interval())
    )


def test_picking():
    metric = np.array([1.0, 2, 4, 8])
    assert vars(statistics.picking(np.array([3.0, 1, 2, 0]), metric, 2)) == {"precision": 0.5, "regret": 4}
    assert vars(statistics.random_picking(metric, 2)) == pytest.approx({"precision": 0.5, "regret": (6 + 4 + 4) / 6})
    assert statistics.picking(np.zeros(4), metric, 2).regret == pytest.approx(14 / 6, abs=0.4)
    assert statistics.explained("aabb", np.array([1.0, 1, 5, 5])) == 1
    assert statistics.explained("abab", np.array([1.0, 1, 5, 5])) == 0


def test_the_report_through_the_command(qbet):
    qbet(SWEEP)
    assert "Run `qbet train task=digits top_k=10`" in qbet("report")
    assert not list(Path("outputs/report").glob("*heatmap*"))
    qbet("train top_k=all baselines= epochs=1 seeds=2 lr=1.5e-3")
    qbet("train top_k=1 controls=0 baselines= epochs=1 seeds=1 lr=3e-3")
    output = qbet("report")
    assert "lr=0.0015" in output
    assert "lr=0.003" in output
    page = Path("outputs/report/index.html").read_text()
    assert page.index("Verdict") < page.index("<h2")
    assert not re.search(r'(src="(?!data:)|<link|<script)', page)
    assert all(Path("outputs/report", link).exists() for link in re.findall(r'href="([^#"]+)"', page))
    for name in ("heatmap.png", "heatmap.pdf", "learning.png", "versus.tex", "predictors.csv"):
        assert Path(f"outputs/report/digits-train1-{name}").stat().st_size
    versus = pd.read_csv("outputs/report/digits-train1-versus.csv").set_index("label")
    seeds = pd.read_csv("outputs/digits/train.csv").query("qsam == 'classical' and lr == 0.0015").test_accuracy
    assert versus.loc["classical", ["test_accuracy", "test_accuracy_sd"]].tolist() == pytest.approx(
        [seeds.mean(), seeds.std()]
    )

    Path("outputs/report/mine.txt").write_text("kept")
    assert "lr=0.0015" not in qbet("report lr=3e-3")
    assert not list(Path("outputs/report").glob("digits-train2*"))
    assert Path("outputs/report/mine.txt").exists()
    assert "No result" in qbet("report lr=9", 1)
    assert "No stored result has a setting rl" in qbet("report rl=9", 1)


def test_probe_sensitivity(qbet):
    qbet("screen experiment=probe_sensitivity width=8 depth=1 trials=30 n_bits=4,5 probe.readout=class,mean")
    qbet("report")
    found = pd.read_csv("outputs/report/digits-probes-probe_sensitivity.csv")
    assert len(found) == 7
    assert found.spearman.between(-1, 1).all()


def test_a_manifest_reproduces_the_study(qbet):
    qbet(SWEEP)
    qbet("train top_k=1 controls=0 baselines= epochs=1 seeds=1")
    qbet("report")
    shutil.move("outputs/report/manifest.json", "manifest.json")
    shutil.rmtree("outputs")
    assert "No differences: 9 screened configurations and" in qbet("reproduce manifest=manifest.json")
    manifest = read_record(Path("manifest.json"))
    manifest["runs"][0]["metrics"]["test_accuracy"] = 99.5
    write_record(Path("manifest.json"), manifest)
    assert re.search(r"test_accuracy +99\.5", qbet("reproduce", 1))
