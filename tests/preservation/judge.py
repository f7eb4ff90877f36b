"""Compares a script with Millrace's export of it, both run for two passes in TensorFlow.

Usage: $MILLRACE_PYTHON judge.py MILLRACE_CLI CASE.py... [--keep DIR] [--verbose]

A case has its dataset in `ds`, and says in its first line what must be preserved. Optional:
  # millrace: tune --all --allow order   the command before the export (default: tune --all);
                                         `export` alone is import-then-export; `fix` is check --fix
  # compare: unordered                   the same elements in any order (default: the same order)
  # later: data/a.txt data/b.txt         b.txt has a.txt's contents once Millrace is done, as if they came late
  # cores: 4                             shows only with that many (TensorFlow's cycle length); eight_cores.cpp feigns 8
  def probe(epochs): ...                 compared instead of the elements; gets two lists of NumPy elements
Spec, cardinality, count and the type of any error are always compared. Only import-then-export may refuse a case.
Cases run in a scratch folder whose data/ is written by make_fixtures below.
"""

import argparse
import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import numpy as np
import tensorflow as tf

tf.get_logger().setLevel("ERROR")


def make_fixtures(data):
    data.mkdir()
    rng = np.random.default_rng(0)

    def lines(name, rows):
        (data / name).write_text("".join(f"{row}\n" for row in rows))

    for station in range(4):
        lines(f"station-{station}.csv", (f"{station},{t},{np.sin(t / 9) + station:.3f}" for t in range(200)))
        lines(f"long-{station}.txt", (station * 10000 + t for t in range(2500)))
    words = "the a of cat dog runs sleeps over under red".split()
    lines("sentences.txt", (" ".join(rng.choice(words, rng.integers(0, 9))) for _ in range(300)))
    lines("numbers.txt", (" ".join(map(str, rng.integers(1, 99, rng.integers(1, 7)))) for _ in range(300)))
    lines("footer.csv", [f"{i},{i / 2}" for i in range(3000)] + ["end of report"])
    rows = [f"{i} {i} {i} {i}" for i in range(200)]
    lines("good-rows.txt", rows)
    lines("short-row.txt", rows[:100] + ["7 7 7"] + rows[101:])
    lines("broken-row.txt", rows[:101] + ["101 101 101", "102 102 102 102 102"] + rows[103:])
    lines("dirty.csv", ("oops" if i % 50 == 7 else f"{i},{i / 2}" for i in range(400)))
    for part in range(4):
        lines(f"part-{part}.txt", range(part * 100, part * 100 + 60))
    lines("stats.txt", ["10.0", "2.0"])
    y, x = np.mgrid[:96, :96]
    for i in range(12):
        picture = np.stack([2 * x, 2 * y, np.full_like(x, 9 * i)], -1).astype(np.uint8)
        (data / f"image-{i:02}.jpg").write_bytes(tf.io.encode_jpeg(picture, quality=98).numpy())
        (data / f"mask-{i:02}.png").write_bytes(tf.io.encode_png(picture[..., :1]).numpy())
    depth = rng.random((64, 8, 8, 1), np.float32)
    depth[:, 2, 1] = np.nan
    np.save(data / "depth.npy", depth)
    np.save(data / "features.npy", rng.normal(5, 2, (120, 4)).astype(np.float32))
    np.save(data / "labels.npy", np.repeat(np.arange(3), 40))
    with tf.io.TFRecordWriter(str(data / "events.tfrecord")) as writer:
        for i in range(300):
            example = tf.train.Example()
            feature = example.features.feature
            feature["id"].int64_list.value.append(i)
            feature["items"].int64_list.value.extend(rng.integers(1, 50, i % 6))
            feature["scores"].float_list.value.extend(rng.random(i % 6))
            if i % 3:
                feature["age"].float_list.value.append(i / 4)
            writer.write(example.SerializeToString())


def load(path, name):
    """As a real module, since AutoGraph cannot convert the lambdas of one that is gone."""
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


def plain(value):
    if isinstance(value, tf.SparseTensor):
        return [value.indices.numpy(), value.values.numpy(), value.dense_shape.numpy()]
    if isinstance(value, tf.RaggedTensor):
        return [value.flat_values.numpy(), *(splits.numpy() for splits in value.nested_row_splits)]
    return np.asarray(value.numpy())


def observe(ds):
    epochs, errors = [], []
    for _ in range(2):
        epochs.append([])
        try:
            for element in ds:
                epochs[-1].append(tf.nest.map_structure(plain, element))
        except tf.errors.OpError as error:
            errors.append(type(error).__name__)
    facts = {"spec": ds.element_spec, "cardinality": int(ds.cardinality()), "errors": errors}
    return facts | {"counts": [len(epoch) for epoch in epochs]}, epochs


def same(a, b):
    if a.shape != b.shape:
        return False
    return np.allclose(a, b, 1e-4, 1e-5, equal_nan=True) if a.dtype.kind in "fc" else np.array_equal(a, b)


def brief(value):
    return re.sub(r"\s+", " ", str(value))[:200]


def differences(original, export, setting):
    (facts, epochs), (new_facts, new_epochs) = observe(original["ds"]), observe(export)
    found = [
        f"{key}: {brief(facts[key])} became {brief(new_facts[key])}" for key in facts if facts[key] != new_facts[key]
    ]
    if "probe" in original:
        was, now = original["probe"](epochs), original["probe"](new_epochs)
        return found + ([f"probe: {brief(was)} became {brief(now)}"] if was != now else [])
    for number, (was, now) in enumerate(zip(epochs, new_epochs)):
        if setting("compare", "") == "unordered":
            was, now = (
                sorted(epoch, key=lambda e: str([x.tolist() for x in tf.nest.flatten(e)])) for epoch in (was, now)
            )
        for i, (a, b) in enumerate(zip(was, now)):
            if not all(map(same, tf.nest.flatten(a), tf.nest.flatten(b))):
                return found + [f"epoch {number} element {i}: {brief(a)} became {brief(b)}"]
    return found


def judge(cli, case, folder, verbose):
    def setting(name, default):
        match = re.search(rf"^# {name}: (.*)$", case.read_text(), re.M)
        return match[1] if match else default

    folder.mkdir(parents=True, exist_ok=True)
    command, *flags = shlex.split(setting("millrace", "tune --all"))
    document = folder / "changed.millrace"
    steps = {
        "export": [[cli, "import", case, "--output", document]],
        "tune": [[cli, "tune", case, "--output", document, *flags]],
        "fix": [[cli, "check", case, "--fix", "--output", document]],
    }[command] + [[cli, "export", document, "--output", folder, "--force"]]
    if len(os.sched_getaffinity(0)) < int(setting("cores", 1)):
        return "skip", "too few cores; see eight_cores.cpp"
    later = setting("later", "").split()
    if later:
        shutil.copy("data/good-rows.txt", later[1])
    log = ""
    for step in steps:
        done = subprocess.run(step, capture_output=True, text=True, timeout=240)
        log += ("" if step is steps[-1] else done.stdout) + done.stderr
        (folder / "log.txt").write_text(log)
        if done.returncode:
            return "refused" if done.returncode == 1 and command == "export" else "fail", brief(
                done.stderr.strip().splitlines()[-1:]
            )
    if later:
        shutil.copy(*later)
    tf.random.set_seed(None)
    original = load(case, "original_" + case.stem)
    tf.random.set_seed(None)
    try:
        export = load(folder / "pipeline.py", "export_" + case.stem)["build_dataset"]()
    except Exception as error:
        return "fail", f"the export does not build: {type(error).__name__} {brief(str(error)[-200:])}"
    found = differences(original, export, setting)
    return "fail" if found else "pass", "; ".join(found) + (
        "\n    " + log.strip().replace("\n", "\n    ") if verbose else ""
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("cli", type=os.path.abspath)
    parser.add_argument("cases", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--keep", type=lambda path: Path(path).resolve(), help="keeps documents and exports there")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    verdicts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.keep or Path(scratch)
        root.mkdir(exist_ok=True)
        os.chdir(root)
        if not (root / "data").exists():
            make_fixtures(root / "data")
        for case in arguments.cases:
            try:
                verdict, detail = judge(arguments.cli, case, root / case.stem, arguments.verbose)
            except Exception as error:
                verdict, detail = "broken", f"{type(error).__name__} {brief(str(error)[-200:])}"
            verdicts[verdict] += 1
            print(verdict, case.stem, detail, flush=True)
    print(dict(verdicts))
    return int(verdicts["fail"] + verdicts["broken"] + verdicts["skip"] > 0)


if __name__ == "__main__":
    sys.exit(main())
