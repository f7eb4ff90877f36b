"""How the built-in engine scales with threads, data and files. Each figure compares runs that alternate."""

import os
import resource
import subprocess
import tempfile
from pathlib import Path

from measuring import CLI, PIPELINES, median, print_heading, print_row, profile, spread

ROUNDS = 9
AUTOTUNE = "num_parallel_calls=tf.data.AUTOTUNE"
SCALARS = "ds = tf.data.Dataset.range(10**7).map(lambda x: x * 3 + 1).filter(lambda x: x % 5 != 0).batch(1024)\n"
THREADS = "options = tf.data.Options()\noptions.threading.private_threadpool_size = 64\nds = ds.with_options(options)\n"


def alternating(variants):
    rounds = [{name: run() for name, run in variants.items()} for _ in range(ROUNDS)]
    return {name: [one[name] for one in rounds] for name in variants}


def on_cores(count):
    return lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])


def workload_row(name, scratch):
    source = (PIPELINES / f"{name}.py").read_text()

    def variant(label, text, folder=".", cores=2):
        script = scratch / f"{name}_{label}.py"
        script.write_text(text)
        return lambda: profile(script, folder, on_cores(cores))

    for path in Path("data").glob(f"{name}-*"):
        for copy in range(10):
            (scratch / "data" / path.name.replace("-", f"-{copy}")).symlink_to(path.resolve())
    fixed = {n: variant(n, source.replace(AUTOTUNE, f"num_parallel_calls={n}")) for n in (1, 2, 3, 4, 8)}
    runs = alternating(
        {
            "usual": variant("usual", source),
            "one": variant("one", source, cores=1),
            "tenfold": variant("tenfold", source, scratch),
            "crowded": variant("crowded", source.replace(AUTOTUNE, "num_parallel_calls=64") + THREADS),
            **fixed,
        }
    )
    seconds = {label: median(passes, "seconds") for label, passes in runs.items()}
    print_row(
        name,
        f"{seconds['one'] / seconds['usual']:.2f}×",
        f"{min(seconds[n] for n in fixed) / seconds['usual']:.0%}",
        f"{seconds['tenfold'] / seconds['usual']:.1f}×",
        f"{median(runs['tenfold'], 'peak_mb') / median(runs['usual'], 'peak_mb'):.2f}×",
        f"{seconds['usual'] / seconds['crowded']:.0%}",
    )


def many_shards(scratch):
    lines, shard = scratch / "lines.txt", scratch / "one.tfrecord"
    lines.write_text("record\n" * 20)
    (scratch / "write.py").write_text(f"import tensorflow as tf\nds = tf.data.TextLineDataset({str(lines)!r})\n")
    subprocess.run([CLI, "records", "write", scratch / "write.py", "--output", shard], check=True, capture_output=True)
    (scratch / "shards").mkdir()
    for index in range(10_000):
        (scratch / "shards" / f"{index:05}.tfrecord").write_bytes(shard.read_bytes())
    source = (
        "import tensorflow as tf\nds = tf.data.Dataset.list_files('shards/*.tfrecord', seed=1)\n"
        f"ds = ds.interleave(tf.data.TFRecordDataset, cycle_length=64, {AUTOTUNE}).batch(100)\n"
    )

    def timed(text):
        (scratch / "shards.py").write_text(text)
        return profile("shards.py", scratch, lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))

    runs = alternating({"all": lambda: timed(source), "first": lambda: timed(source + "ds = ds.take(1)\n")})
    assert runs["all"][0]["elements"] == 2000
    first, whole = spread(runs["first"], "process_seconds"), spread(runs["all"], "process_seconds")
    print(f"10,000 shards, 256 descriptors, from launch: the first batch after {first} s, all after {whole} s")


with tempfile.TemporaryDirectory() as temporary:
    root = Path(temporary)
    (root / "data").mkdir()
    print_heading(
        "Workload", "2 cores over 1", "AUTOTUNE, of the best", "10× data: time", "10× data: memory", "64 threads, of 2"
    )
    for workload in ("photos", "clicks"):
        workload_row(workload, root)
    (root / "scalars.py").write_text("import tensorflow as tf\n" + SCALARS)
    print("\nScalars, ns per element:", spread([profile(root / "scalars.py") for _ in range(7)], "seconds", 100, 0))
    many_shards(root)
