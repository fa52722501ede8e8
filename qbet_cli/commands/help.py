"""The text of --help. It imports nothing heavy, so that it appears at once."""

from qbet_cli.config.folders import options_of

GROUPS = ("task", "architecture", "qsam", "encoding", "measurement", "ansatz", "init", "backend", "experiment")

_DESIGN = """\
  -m                 sweep the task's design space; an override narrows or widens one axis
  reps=2             ansatz layers          width=, depth=   the architecture's size
  shots=N            estimate circuits from N shots"""
_COMMON = """\
  seed=0             output_dir=outputs     device=cpu|cuda (default: a GPU if there is one)
  dry_run=true       say what is new and about how long it will take, then stop
  force=true         recompute what is stored
  workers=N          runs side by side (default: one for each core)   hydra/launcher=submitit_slurm
  --cfg job          print every setting     --config-dir DIR   your own YAML and Python files"""
_MODEL = "  model=ID           an id from train.csv (default: the best on validation; task=, qsam= etc. narrow it)"

COMMANDS = {
    "select": (
        "Find the model to use on your data, and say whether its quantum part helps.",
        f"""  task=NAME          data=PATH               target=COLUMN  drop=A,B   (of a table)
  budget=0.08|all    a share of training every design once with all seeds (default: more for small work)
  seeds=3            lr=A,B,C (default: the task's rate, a third of it, and three times it)
  metric=accuracy|balanced_accuracy|roc_auc  class_weight=balanced
  margin=1           points within which two models are called equivalent
  baselines=A,B      classical architectures (default: the task's)
  qsam=, reps=, architecture=, ...           narrow or widen an axis of the task's design space
{_COMMON}""",
        ("qbet select task=table data=mine.csv", "qbet select task=cifar10 dry_run=true"),
    ),
    "screen": (
        "Score configurations at random initialisation. Needs no data.",
        f"""{_DESIGN}
  trials=10000       n_bits=5 (2 to 10)      probe.readout=, probe.input=, probe.values=
  race=K             stop spending trials on what is outside the top K
  ridge=true         also score each design on the training data (data=), still without training
  circuit_scores=true  add expressibility, entanglement and gradient variance
  name=TEXT          name the sweep, for qbet train from=
{_COMMON}""",
        ("qbet screen task=cifar10 -m", "qbet screen task=cifar10 qsam=v1,v4 reps=2 -m", "qbet screen qsam=v3"),
    ),
    "train": (
        "Train the best of a sweep, or the configurations that you name.",
        f"""  top_k=K|all        the best of the last complete sweep, the classical baselines, and controls
  bottom_k=0         controls=4              from=NAME (another sweep)      rank_by=auc
  ridge_k=2          also train this many of the best hybrids by ridge
  select=halving     choose the top_k by brief training instead (pilot_budget=0.12)
  baselines=A,B      architectures to train beside them (default: the task's)
  ablate=all|frozen|unentangled|twin   retrain the winner without part of its circuit
{_DESIGN}
  seeds=3            epochs=, lr=, batch_size=   (defaults depend on the task)
  data=PATH          your data               target=COLUMN  drop=A,B   (of a table)
  metric=accuracy|balanced_accuracy|roc_auc  class_weight=balanced     tensorboard=true
{_COMMON}""",
        ("qbet train top_k=10", "qbet train top_k=3 lr=1e-3,3e-3 -m", "qbet train task=xor -m"),
    ),
    "report": (
        "Write report/index.html from the stored results: the answer, its figures, and a verdict on the ranking.",
        """  task=NAME, lr=3e-3, qsam=v1,v4, ...   keep only results with these settings
  top_k=10           rows in the top and bottom tables      rank_by=auc
  output_dir=outputs dry_run=true""",
        ("qbet report", "qbet report task=cifar10 lr=3e-3"),
    ),
    "evaluate": (
        "Run a trained model on another backend, beside exact simulation and shot noise alone.",
        f"""{_MODEL}
  backend=NAME       shots=N                 backend.device=NAME     backend.optimization_level=3
  examples=N         size of the sample (default: 200, or 8 on aer and devices)
  confirm=true       agree to the cost of backend=ibm without being asked
  repeat=N           measure afresh          dry_run=true   state the cost, then stop""",
        ("qbet evaluate task=xor backend=ibm_fake", "qbet evaluate task=digits shots=1024"),
    ),
    "predict": (
        "Label new data with a trained classifier: a row for each input, with each class's probability.",
        f"  data=PATH          in any form that train takes, without labels\n  out=FILE.csv\n{_MODEL}",
        ("qbet predict data=new.csv out=labels.csv", "qbet predict task=image_folder data=photos"),
    ),
    "sample": (
        "Write new molecules from a trained generator: valid, distinct and not in its training set.",
        f"{_MODEL}\n  count=1000         seed=0                  out=FILE.smi",
        ("qbet sample count=500 out=new.smi",),
    ),
    "export": (
        "Write a trained model's weights, config and OpenQASM 3 circuits.",
        f"{_MODEL}\n  out=FOLDER",
        ("qbet export task=xor out=winner",),
    ),
    "status": (
        "Show what is done, partial, failed, outdated and damaged.",
        "  task=NAME          output_dir=outputs",
        ("qbet status",),
    ),
    "reproduce": (
        "Rerun the study in a report's manifest, and list the differences.",
        "  manifest=FILE      a report's manifest.json\n  data=PATH          your copy of the data   "
        f"task=NAME\n{_COMMON}",
        ("qbet reproduce manifest=manifest.json",),
    ),
    "completion": ("Print a shell completion script for bash or zsh.", "", ('eval "$(qbet completion)"',)),
}


def overview() -> str:
    lines = ["Choose among hybrid quantum-classical networks, and find out whether the quantum part helps.", ""]
    lines += ["usage: qbet COMMAND [setting=value ...] [-m]", ""]
    lines += [f"  {name:<11} {summary}" for name, (summary, _, _) in COMMANDS.items()]
    return "\n".join(
        [*lines, "", "Start with `qbet select task=table`. `qbet COMMAND --help` lists a command's settings."]
    )


def help_for(command: str) -> str:
    summary, settings, examples = COMMANDS[command]
    groups = {"select": GROUPS, "screen": GROUPS, "train": GROUPS, "evaluate": ("backend",)}.get(command, ())
    choices = "\n".join(f"  {group + '=':<14}{', '.join(options_of(group))}" for group in groups)
    sections = {"settings:": settings, "choices:": choices, "examples:": "\n".join(f"  {each}" for each in examples)}
    body = [f"{title}\n{text}" for title, text in sections.items() if text]
    return "\n\n".join([f"usage: qbet {command} [setting=value ...]", summary, *body])
