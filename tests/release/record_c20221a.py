"""Record the surface and the samples of c20221a. Run this with that release, never later code.

    git worktree add ../release c20221a && rm -r ../release/tests
    PYTHONPATH=../release:. python -P -m tests.release.record_c20221a

It needs `samples/c20221a/` to hold only `inputs/`, `assay.csv` and `clinic.csv`.
"""

import csv
import json
import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import pandas as pd
from pyarrow import feather

import separability as sep
from tests.cli.running import run
from tests.release.examples import LABELS, SAMPLES, X, in_memory
from tests.release.examples_c20221a import (
    COMMANDS,
    MODELS,
    SMOOTH_SWEEP,
    formula_frames,
    returned_objects,
)
from tests.release.record_dc63197 import KINDS, READINGS
from tests.release.surface import save, surface

OWN = Path("c20221a")
SMOOTH = ("tanh", "sigmoid", "gelu", "cos")
QUESTIONS = [
    "verify apart.csv --no-intercept",
    "verify touching.csv --no-intercept",
    "verify three.csv --no-intercept",
    "verify crossed.csv --degree 2",
    "verify crossed.csv --degree auto",
    "verify mixed.csv --degree auto",
    "verify crossed.csv --width 24 --seed 1 --no-intercept",
    "verify three.csv --width 8 --activation tanh",
    "verify crossed.csv --layers 8,8 --activation tanh",
    *(f"verify crossed.csv --width {n} --activation {name}" for name in SMOOTH for n in (1, 12)),
    "verify c20221a/assay.csv --label dose --counts alive --positive 1",
    "verify c20221a/crossed.arrow",
    "diagnose crossed.csv --fewest-rows",
    *(f"diagnose {model}" for model in MODELS),
]
LAWS = [
    *({"activation": name} for name in SMOOTH),
    {"activation": "tanh", "depth": 2, "gain": 0.25, "seed": 7},
    {"activation": "relu", "gain": 2},
]


def commands():
    for data, command in KINDS.values():
        verb, _, options = command.format(a="a", b="b", c="c").partition(" ")
        yield f"{verb} {data}.csv {options}"
    yield from (f"verify {reading}" for reading in READINGS)
    yield from QUESTIONS
    with open(OWN / "inputs/EXPECTED.csv", newline="") as file:
        for case in csv.DictReader(file):
            flags = case["arguments"].replace("--labels ", f"--labels {OWN}/inputs/")
            yield f"verify {OWN}/inputs/{case['file']} {flags}"


def file_certificates():
    proof = Path("proof.json")
    for words in map(shlex.split, commands()):
        outcome = run(*words, "--certificate", proof)
        if not proof.exists():
            print("no certificate:", *words, outcome.err)
            continue
        checked = run("check", proof, words[1], "--json").json
        assert checked["valid"], words
        scope = ("kind", "verdict", "classes", "intercept", "rows_used", "rows_total")
        claim = {key: checked[key] for key in scope}
        stored = json.loads(proof.read_text())
        yield {"command": " ".join(words), "file": words[1], "claim": claim, "stored": stored}
        proof.unlink()


def memory_certificates():
    network = sep.random_network(2, 8, radius=5, activation="tanh")
    for holder, (rows, y) in in_memory("crossed").items():
        answers = [sep.verify(rows, y, intercept=False), sep.verify(rows, y, degree="auto")]
        if holder != "text":
            answers.append(sep.verify(rows, y, network=network))
        for proof in (answer.certificate() for answer in answers):
            claim = {"kind": proof.kind, "verdict": proof.verdict}
            yield {"labels": "crossed", "in": holder, "claim": claim, "stored": proof.to_json()}


def formula_certificates():
    for name, (frame, formula) in formula_frames().items():
        yield {
            "frame": name,
            "stored": sep.diagnose(frame, formula=formula).certificate().to_json(),
        }


def networks():
    for law in LAWS:
        keywords = {"dimension": 2, "width": 3, "radius": 2} | law
        yield {"keywords": keywords, "stored": sep.random_network(**keywords).to_json()}


def write_folders():
    saved = OWN / "network.json"
    run("verify", "crossed.csv", "--width", 8, "--activation", "gelu", "--save-network", saved)
    sep.sweep("rings", out=OWN / "swept", jobs=1, **SMOOTH_SWEEP)
    run("probe", "crossed.csv", "--out", OWN / "probed")
    run("construct", "crossed.csv", "--out", OWN / "built")
    run("theory", "crossed.csv", "--trials", 4, "--effort", 0.02, "--out", OWN / "bounds")
    for figure in [*OWN.glob("*/*.png"), *OWN.glob("*/*.html")]:
        figure.unlink()  # they are large, and nothing reads them


if __name__ == "__main__":
    with chdir(SAMPLES):
        frame = pd.DataFrame(X, columns=["u", "v"]).assign(y=LABELS["crossed"])
        feather.write_feather(frame, OWN / "crossed.arrow")
        save(OWN / "file-certificates.jsonl", file_certificates())
        save(OWN / "memory-certificates.jsonl", memory_certificates())
        save(OWN / "formula-certificates.jsonl", formula_certificates())
        save(OWN / "networks.jsonl", networks())
        write_folders()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        shutil.copytree(SAMPLES, scratch, dirs_exist_ok=True)
        save(SAMPLES / OWN / "surface.jsonl", surface(returned_objects(), COMMANDS))
