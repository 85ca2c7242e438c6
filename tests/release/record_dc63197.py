"""Record the surface and the samples of dc63197. Run this with that release, never later code.

    git worktree add ../release dc63197 && rm -r ../release/tests
    PYTHONPATH=../release:. python -P -m tests.release.record_dc63197

It needs `samples/` to hold only `inputs/`, `spec.toml` and `.gitattributes`.
"""

import gzip
import json
import os
import shlex
import shutil
import tempfile
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
import pandas as pd

import separability as sep
from tests.cli.running import run
from tests.release.examples import (
    COMMANDS,
    FILE_SWEEP,
    LABELS,
    in_memory,
    returned_objects,
    rows_of,
)
from tests.release.surface import save, surface

HERE = Path(__file__).resolve().parent
KINDS = {
    "separator": ("apart", "verify --no-margin"),
    "margin": ("apart", "verify"),
    "overlap": ("crossed", "verify"),
    "one-vs-rest": ("mixed", "verify --positive {c}"),
    "pair": ("mixed", "verify --positive {a} --negative {b}"),
    "classes-apart": ("three", "verify"),
    "classes-mixed": ("mixed", "verify"),
    "complete": ("apart", "diagnose"),
    "quasi-complete": ("touching", "diagnose"),
    "none": ("crossed", "diagnose"),
    "network": ("crossed", "verify --width 24 --seed 1"),
    "network-overlap": ("crossed", "verify --width 1"),
}
FORMATS = {
    "{}.csv": "",
    "{}.tsv.gz": "",
    "{}.xlsx": "--sheet data",
    "{}.parquet": "",
    "{}-parts": "",
    "{}.npy": "--labels {}-labels.npy",
    "{}.npz": "",
    "{}.svm": "",
    "{}.arff": "",
}
TEXTS = {
    "semicolons.csv": ("Export\n\nmaß;b;art\n1,5;2;süß\n2,5;1;süß\n7,25;3;herb\n", "cp1252"),
    "wide.txt": ("a\tb\ty\r\n1\t2\tμ\r\n2\t1\tμ\r\n5\t5\tν\r\n", "utf-16"),
    "marked.csv": ('"a, mm",b,y\n"1",2e-1,Yes\n2,.5,yes\n5,+5,NO\n6,5,no\n', "utf-8-sig"),
    "spaces.dat": ("p  1 2\np 2   1\nq 5 5\n", "ascii"),
    "ragged.csv": (
        "id,a,g,y\n1,1,r,p\n2,,s,q\n3,2,,p\n4,5,s,q\n5,NA,r,p\n6,7,r,\n7,6,t,q\n",
        "ascii",
    ),
    "bare.csv": ("1,2\n2,1\n5,5\n", "ascii"),
    "bare-labels.txt": ("p\np\nq\n", "ascii"),
    "named-labels.csv": ("id,y\n1,p\n2,p\n3,q\n", "ascii"),
    "from-zero.svm": ("+1 0:1 2:0.5 # note\n-1 1:2\n-1 qid:3 1:3 2:1\n", "ascii"),
    "sparse.arff": (
        "@relation r\n@attribute a real\n@attribute g {r,s}\n@attribute y {p,q}\n@data\n"
        "{0 1}\n{0 2,1 s}\n{0 5,2 q}\n",
        "ascii",
    ),
}
READINGS = [
    "semicolons.csv",
    "wide.txt",
    "marked.csv",
    "marked.csv --match-case --positive Yes",
    "spaces.dat --label 1",
    "ragged.csv --drop id --missing drop-rows",
    "ragged.csv --columns id,g --categorical id --missing drop-rows",
    "apart.csv --skip 2 --no-header",
    "bare.csv --labels bare-labels.txt",
    "bare.csv --labels named-labels.csv --label y",
    "from-zero.svm",
    "sparse.arff",
    "inputs/binary_values.parquet",
    "inputs/one_hot_columns.csv --label label_spam",
    "inputs/one_year_header.csv --label 1",
    "inputs/years_header.csv --label 1",
    "inputs/other_order.csv --labels inputs/other_order.labels.csv --drop sample",
]
LAWS = [
    {},
    {"depth": 2, "seed": 7, "trial": 3},
    {"depth": 3, "tied": True, "scaled": False},
    {"activation": "leaky", "leak": 0.25, "weights": "sphere"},
    {"activation": "step", "depth": 2},
    {"activation": "linear", "bias": "positive"},
    {"depth": 2, "bias_rule": "same", "max_bias": 5},
    *({"bias": bias} for bias in ("negative", "zero", "fixed-positive", "fixed-negative")),
]


def write_data():
    for name, y in LABELS.items():
        rows = rows_of(name)
        frame, points = pd.DataFrame(rows, columns=["u", "v"]).assign(y=y), np.array(rows)
        frame.to_csv(f"{name}.csv", index=False)
        text = frame.to_csv(index=False, sep="\t")
        Path(f"{name}.tsv.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        frame.to_excel(f"{name}.xlsx", sheet_name="data", index=False, startrow=1)
        os.mkdir(f"{name}-parts")
        frame.to_parquet(f"{name}.parquet", index=False)
        frame[:3].to_parquet(f"{name}-parts/0.parquet", index=False)
        frame[3:].to_parquet(f"{name}-parts/1.parquet", index=False)
        np.save(f"{name}.npy", points.astype(np.float32))
        np.save(f"{name}-labels.npy", y)
        np.savez(f"{name}.npz", X=points, y=y)
        lines = [f"{ord(c) - 96} 1:{u} 2:{v}\n" for (u, v), c in zip(rows, y, strict=True)]
        Path(f"{name}.svm").write_text("".join(lines))
        head = "@relation r\n@attribute u real\n@attribute v real\n@attribute y {%s}\n@data\n"
        body = frame.to_csv(index=False, header=False)
        Path(f"{name}.arff").write_text(head % ",".join(sorted(set(y))) + body)
    for name, (text, encoding) in TEXTS.items():
        Path(name).write_bytes(text.encode(encoding))


def commands():
    for file, flags in FORMATS.items():
        names = dict(zip("abc", "123" if file.endswith("svm") else "abc", strict=True))
        for data, command in KINDS.values():
            verb, _, options = command.format(**names).partition(" ")
            yield f"{verb} {file.format(data)} {options} {flags.format(data)}"
    given = {reading.split()[0] for reading in READINGS}
    inputs = [str(path) for path in sorted(Path("inputs").iterdir()) if "labels" not in path.name]
    for reading in READINGS + [name for name in inputs if name not in given]:
        yield from (f"verify {reading}", f"diagnose {reading}")
    yield "diagnose apart.csv --no-intercept"
    yield "diagnose touching.csv --no-intercept"
    yield "verify three.csv --width 8"
    for activation in ("relu", "leaky", "step", "linear"):
        yield f"verify crossed.csv --layers 6,5 --activation {activation}"


def file_certificates():
    proof = Path("proof.json")
    for words in map(shlex.split, commands()):
        run(*words, "--certificate", proof)
        if not proof.exists():
            print("no certificate:", *words)
            continue
        checked = run("check", proof, words[1], "--json").json
        assert checked["valid"], words
        claim = {key: checked[key] for key in ("kind", "verdict", "classes")}
        stored = json.loads(proof.read_text())
        yield {"command": " ".join(words), "file": words[1], "claim": claim, "stored": stored}
        proof.unlink()


def memory_certificates():
    network = sep.random_network(2, 8, radius=5)
    for labels in LABELS:
        for holder, (rows, y) in in_memory(labels).items():
            answers = [sep.verify(rows, y)]
            if labels == "apart":
                answers.append(sep.max_margin(rows, y))
            if len(set(y)) == 2:
                answers.append(sep.diagnose(rows, y))
            else:
                answers.append(sep.diagnose(rows, y, positive=y[0]))
                answers.append(sep.verify(rows, y, positive=y[5]))
            if labels == "crossed":
                answers.append(sep.diagnose(rows, y, intercept=False))
            if labels == "crossed" and holder != "text":
                answers.append(sep.verify(rows, y, network=network))
            for proof in (answer.certificate() for answer in answers):
                claim = {"kind": proof.kind, "verdict": proof.verdict}
                yield {"labels": labels, "in": holder, "claim": claim, "stored": proof.to_json()}


def networks():
    for law in LAWS:
        keywords = {"dimension": 2, "width": 3} | ({} if "max_bias" in law else {"radius": 2}) | law
        yield {"keywords": keywords, "stored": sep.random_network(**keywords).to_json()}


def stop_halfway(done, total):
    if total <= 2 * done < 2 * total:
        raise KeyboardInterrupt


def write_folders():
    run("verify", "crossed.csv", "--width", 8, "--seed", 1, "--save-network", "network.json")
    run("construct", "crossed.csv", "--out", "built")
    sep.sweep(spec="spec.toml", out="finished", jobs=1)
    with suppress(KeyboardInterrupt):
        sep.sweep(spec="spec.toml", out="half-finished", jobs=1, progress=stop_halfway)
    sep.sweep("crossed.csv", out="of-a-file", jobs=1, **FILE_SWEEP)
    spec = Path("of-a-file/spec.toml")  # it names the data by its full path
    spec.write_text(spec.read_text().replace(str(Path.cwd()), "/moved"))
    run("reproduce", "--figure", 3, "--trials", 1, "--no-svm", "--jobs", 1, "--out", "reproduced")
    for figure in [*Path().glob("*/*.png"), *Path().glob("*/*.html")]:
        figure.unlink()  # they are large, and nothing reads them


if __name__ == "__main__":
    with chdir(HERE / "samples"):
        write_data()
        save("file-certificates.jsonl", file_certificates())
        save("memory-certificates.jsonl", memory_certificates())
        save("networks.jsonl", networks())
        write_folders()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        shutil.copytree(HERE / "samples", scratch, dirs_exist_ok=True)
        save(HERE / "samples" / "surface.jsonl", surface(returned_objects(), COMMANDS))
