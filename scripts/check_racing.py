"""Replay a stored sweep's trials in shuffled orders, and see what racing would have found and spent."""

import argparse

import numpy as np

from qbet_cli.complexity.lz76 import complexities
from qbet_cli.complexity.scores import ties
from qbet_cli.screening.racing import looks, survivors
from qbet_cli.store.results import Store
from qbet_cli.study.ranking import find_sweep


def main(task: str, output_dir: str, k: int, orders: int) -> None:
    store = Store(output_dir)
    sweep = find_sweep(store, task, None)
    trials, specs = sweep.trials, sweep.specs
    values = {spec.id: complexities(store.trials(spec).tables(trials), 2**spec.probe.n_bits) for spec in specs}
    best = sorted(values, key=lambda key: values[key].mean())[:k]
    exact, up_to_ties, shares = 0, 0, []
    for seed in range(orders):
        order, alive, spent = np.random.default_rng(seed).permutation(trials), list(values), {}
        for look in looks(trials):
            spent |= dict.fromkeys(alive, look)
            if look < trials:
                alive = survivors({key: values[key][order[:look]] for key in alive}, k, trials)
        found = sorted(alive, key=lambda key: values[key].mean())[:k]
        exact += set(found) == set(best)
        up_to_ties += all(key in best or ties(values[key], values[best[-1]], 2) for key in found)
        shares.append(sum(spent.values()) / len(values) / trials)
    print(f"{task}, {len(values)} configurations x {trials:,} trials, {orders} orders:")
    print(f"  the top {k} was found exactly in {exact}, and up to ties in {up_to_ties}")
    print(f"  trials spent: {np.mean(shares):.1%} on average, {max(shares):.1%} at most")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("--output-dir", default="outputs")
    parser.add_argument("-k", type=int, default=10)
    parser.add_argument("--orders", type=int, default=20)
    main(**vars(parser.parse_args()))
