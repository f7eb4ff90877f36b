"""Times micro-pipelines in TensorFlow and in Millrace, and writes the constants of the TensorFlow estimate.

Usage, in TensorFlow's interpreter and with a release build: calibrate.py PATH/TO/millrace-cli
All times are the process's CPU time, which other programs disturb less than they do the clock.
"""

import json
import os
import runpy
import statistics
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
os.environ["MILLRACE_CLI"] = str(Path(sys.argv[1]).resolve())
sys.path.insert(0, str(ROOT / "tests/tensorflow"))

from harness import call  # noqa: E402

# isort: split
import micro_pipelines as micro  # noqa: E402
import tensorflow as tf  # noqa: E402

ROUNDS = 7
ROUND_SECONDS = 0.03
TARGET = ROOT / "engine/profile/tensorflow_costs.inc"


class Timing:
    """One micro-pipeline. `drain` is the stage that takes `stride` elements for each that reaches Python."""

    everyone = []

    def __init__(self, source, drain="batch", stride=200, rewrites=False):
        self.source, self.stride, self.samples = source, stride, []
        dataset = eval(source, NAMES)
        options = tf.data.Options()
        options.experimental_optimization.apply_default_optimizations = rewrites
        drained = {"batch": dataset.batch, "shard": lambda n: dataset.shard(n, 0), None: lambda _: dataset}[drain]
        self.dataset = drained(stride).with_options(options)
        self.iterator = None
        self.everyone.append(self)

    def sample(self):
        if self.iterator is None:
            self.iterator = iter(self.dataset)
            # TensorFlow gives each op a thread until it has seen, over some hundred calls, that the op is cheap.
            for _ in range(200 // self.stride if self.stride > 16 else 0):
                next(self.iterator)
        next(self.iterator)
        count, start, cpu_start = 0, time.perf_counter(), time.process_time()
        while time.perf_counter() - start < ROUND_SECONDS:
            next(self.iterator)
            count += self.stride
        self.samples.append((time.process_time() - cpu_start) / count * 1e6)

    def theirs(self):
        return statistics.median(self.samples)

    def ours(self):
        """The work of the stage named "timed" for each element that `stride` counts."""
        Path("micro.py").write_text(f"{micro.PREAMBLE}\nds = {self.source}\n")
        runs = [json.loads(call("profile", "micro.py", "--seconds", 0.12, "--json").stdout) for _ in range(3)]
        return statistics.median(self.work_in(run["stages"]) for run in runs)

    @staticmethod
    def work_in(stages):
        place = next(i for i, stage in enumerate(stages) if stage["name"] == "timed")
        counted = stages[place - 1] if stages[place]["op"] in micro.GATHERING else stages[place]
        return stages[place]["work_seconds"] / counted["elements"] * 1e6


def function_timing(expression, value, copies, stride):
    """Several calls in one function stand out from the cost of calling it. Separate arguments keep them apart."""
    source = f"D.from_tensors(tuple([{value}] * {copies})).repeat()"
    function = f"lambda *xs: tuple([(lambda x: {expression})(x) for x in xs])"
    return Timing(f"{source}.map({function}, synchronous=True, name='timed')", "shard", stride)


def idle_timing(copies, stride):
    """A function that only passes its arguments on is never called, so this has one op."""
    source = f"D.from_tensors(tuple([1.0] * {copies})).repeat()"
    return Timing(f"{source}.map(lambda *xs: (xs[0] + 1,) + xs[1:], synchronous=True)", "shard", stride)


def time_functions():
    # The copies of the call in one function, and the stride.
    many, few = (24, 25), (4, 4)
    idle = {shape: [idle_timing(*shape) for _ in range(4)] for shape in [many, few]}

    def each(timing, shape):
        return (timing.theirs() - statistics.median(other.theirs() for other in idle[shape])) / shape[0]

    def row(names, expression, tiny_value, large_value):
        tiny = function_timing(expression, tiny_value, *many)
        large = function_timing(expression, large_value, *few)

        def result():
            fixed = max(each(tiny, many), 0.5)
            factor = max((each(large, few) - fixed) / (large.ours() / few[0]), 0.25)
            return names, fixed, tiny.ours() / many[0], factor

        return result

    return [row(*entry) for entry in micro.FUNCTIONS]


def time_stages():
    def row(names, stage, tiny_source, large_source=None):
        gathers = names.split()[0] in micro.GATHERING

        def timing(source, stride):
            return Timing(stage.format(source), *((None, micro.GATHERED) if gathers else ("batch", stride)))

        tiny = timing(tiny_source, 200)
        large = timing(large_source, 16) if large_source else None
        before = Timing(tiny_source) if stage.startswith("{}") else SINK

        def result():
            # What the sink costs is half a range and half a batch, and only one of the two is to be taken off here.
            spared = SINK.theirs() / 2 if gathers or before is SINK else 0
            fixed = max(tiny.theirs() - before.theirs() + spared, 0.1)
            if large is None:
                return names, fixed, 0.0, 1.0
            return names, fixed, tiny.ours(), max((large.theirs() - fixed) / large.ours(), 0.25)

        return result

    return [row(*entry) for entry in micro.STAGES]


def time_calls():
    def extra(source, base=SINK, count=1, **settings):
        timing = Timing(source, **settings)
        return lambda: max(timing.theirs() - base.theirs(), 0) / count

    def parsing(features):
        spec = f"{{f'f{{k}}': tf.io.FixedLenFeature([], tf.int64) for k in range({features})}}"
        return function_timing(f"tf.io.parse_single_example(x, {spec})['f0']", "WIDE_RECORD", 8, 25)

    narrow, wide = parsing(1), parsing(33)
    calling = Timing("R.map(lambda x: x + 1)")
    return {
        "sequentialCall": lambda: calling.theirs() - SINK.theirs(),
        "parallelCall": extra("R.map(lambda x: x + 1, num_parallel_calls=-1)"),
        "fusedCall": extra("R.map(lambda x: x + 1)", rewrites=True),
        "output": lambda: (wide.theirs() - narrow.theirs()) / (32 * 8),
        "builtinOutput": lambda: (wide.ours() - narrow.ours()) / (32 * 8),
        "component": extra("D.from_tensors(tuple([1] * 17)).repeat()", Timing("D.from_tensors(1).repeat()"), 16),
        "opening": extra("R.flat_map(lambda x: D.range(1))", calling),
        "handOver": extra("R.prefetch(64)"),
        "wakingHandOver": extra("R.prefetch(2)"),
        "interleavedHandOver": extra("R.interleave(lambda x: R, 4, num_parallel_calls=-1)"),
    }


def time_consumer():
    options = tf.data.Options()
    options.experimental_optimization.apply_default_optimizations = False
    measure = runpy.run_path(str(ROOT / "resources/python/element_server.py"))["measure"]
    runs = [measure(tf, NAMES["R"].with_options(options), 0.1) for _ in range(ROUNDS)]
    return min(run["cpu_seconds"] / run["elements"] for run in runs) * 1e6


def table(name, rows):
    lines = ['    {{"{}", {:.3g}, {:.3g}, {:.3g}}},'.format(*row()) for row in rows]
    return [f"constexpr std::array<CostRow, {len(rows)}> {name} = {{{{", *lines, "}};"]


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    tf.autograph.set_verbosity(0)
    tf.get_logger().setLevel("ERROR")
    micro.write_data(tf, ROOT / "tests/conformance/data/basic/coffee.png")
    NAMES = {}
    exec(micro.PREAMBLE, NAMES)
    SINK = Timing("R")
    calls, stages, functions = time_calls(), time_stages(), time_functions()
    # Round by round, so that a slow spell of the machine falls on all alike.
    for _ in range(ROUNDS):
        for timing in Timing.everyone:
            timing.sample()
    for timing in Timing.everyone:
        # TensorFlow can hang at exit if iterators still have threads.
        timing.iterator = None
    calls["consumer"] = time_consumer
    text = [
        f"// Written by tests/workloads/calibrate.py from TensorFlow {tf.__version__} on {os.cpu_count()} cores.",
        *(f"constexpr double {name}Microseconds = {cost():.3g};" for name, cost in calls.items()),
        *table("stageCosts", stages),
        *table("functionCosts", functions),
    ]
    TARGET.write_text("\n".join(text) + "\n")
    print(TARGET.read_text())
