"""Runs the example jobs, MultiWorkerMirroredStrategy and tf.data service from exports, all on loopback."""

import contextlib
import json
import math
import os
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import call, elements_of, import_export

PATIENCE = 240
# Rows of (x, 2x + 1). Each file's name is the tens of its numbers.
LINE = """import tensorflow as tf
def example(line):
    x = tf.strings.to_number(line)
    return tf.stack([x / 100]), tf.stack([2 * x / 100 + 1])
ds = tf.data.Dataset.list_files("data/*.txt", seed=3)
ds = tf.data.TextLineDataset(ds).map(example).batch(2).prefetch(1)
"""
MODEL = """
def build_model():
    import tensorflow as tf
    model = tf.keras.Sequential([tf.keras.Input([1]), tf.keras.layers.Dense(1, kernel_initializer="zeros")])
    model.compile(tf.keras.optimizers.SGD(0.4), "mse")
    return model
"""
ON_ONE_MACHINE = f"""{MODEL}
import json, keras_job
weights = [w.item() for w in keras_job.train(build_model, epochs=30).get_weights()]
import session_job, tensorflow as tf
with tf.Graph().as_default():
    labels = [float(y) for batch in session_job.train(lambda element: element[1]) for (y,) in batch]
print(json.dumps([weights, labels]))
"""
ON_EACH_WORKER = f"""{MODEL}
import json, keras_job, multi_worker, tensorflow as tf
model = keras_job.train(build_model, tf.keras.losses.mse, epochs=3)
strategy = model.distribute_strategy
batches = [strategy.experimental_local_results(x)[0] for x, _ in multi_worker.build_distributed_dataset(strategy)]
numbers = [round(100 * x) for batch in batches for (x,) in batch.numpy().tolist()]
print(json.dumps([[w.item() for w in model.get_weights()], numbers]))
"""
SERVED = """import tensorflow as tf
options = tf.data.Options()
options.threading.private_threadpool_size = 2
ds = tf.data.TextLineDataset(tf.data.Dataset.list_files("data/*.txt", shuffle=False)).map(tf.strings.to_number)
ds = ds.apply(tf.data.experimental.service.distribute({policy}, "grpc://127.0.0.1:{port}", job_name="it's \\"ours\\""))
ds = ds.prefetch(1).with_options(options)
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class ExportedJobsTest(unittest.TestCase):
    def setUp(self):
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        Path("data").mkdir()
        self.numbers = []
        for file, rows in enumerate([4, 6, 8, 4]):
            self.numbers += range(20 * file, 20 * file + rows)
            Path(f"data/{file}.txt").write_text("".join(f"{n}\n" for n in self.numbers[-rows:]))

    def start(self, *words, **variables):
        environment = {**os.environ, "no_grpc_proxy": "127.0.0.1", **variables}
        process = subprocess.Popen(
            [sys.executable, "-B", *map(str, words)], cwd="out", env=environment, stdout=subprocess.PIPE, text=True
        )
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def result_of(self, process):
        output = process.communicate(timeout=PATIENCE)[0]
        self.assertEqual(process.returncode, 0)
        return json.loads(output.splitlines()[-1])

    def test_the_keras_job_learns_and_the_session_job_reads_everything(self):
        Path("line.py").write_text(LINE)
        call("export", "line.py", "--output", "out", "--jobs")
        (slope, offset), labels = self.result_of(self.start("-c", ON_ONE_MACHINE))
        self.assertAlmostEqual(slope, 2, delta=0.05)
        self.assertAlmostEqual(offset, 1, delta=0.05)
        self.assertEqual(sorted(round(50 * (label - 1)) for label in labels), self.numbers)

    def test_two_workers_get_the_predicted_shards_and_train_one_model(self):
        Path("line.py").write_text(LINE)
        call("export", "line.py", "--output", "out", "--jobs", "--multi-worker")
        cluster = {"worker": [f"127.0.0.1:{port}" for port in free_ports(2)]}
        configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in range(2)]
        processes = [self.start("-c", ON_EACH_WORKER, TF_CONFIG=config) for config in configs]
        results = [self.result_of(process) for process in processes]
        report = json.loads(call("workers", "line.py", "--workers", 2, "--json").stdout)
        for index, ((_, numbers), predicted) in enumerate(zip(results, report["workers"], strict=True)):
            self.assertEqual({f"{n // 20}.txt" for n in numbers}, {Path(file).name for file in predicted["files"]})
            self.assertEqual(len(numbers), predicted["examples"])
            ours = elements_of(call("run", "line.py", "--workers", 2, "--worker-index", index))
            self.assertEqual(numbers, [round(100 * x) for inputs, _ in ours for x in inputs["values"]])
        self.assertEqual(results[0][0], results[1][0])
        self.assertGreater(results[0][0][0], 0.5)

    def test_a_dispatcher_with_two_workers_delivers_each_element_once(self):
        port, *worker_ports = free_ports(3)
        for name, policy in [("out", "tf.data.experimental.service.ShardingPolicy.FILE"), ("dynamic", "'DYNAMIC'")]:
            Path(f"{name}.py").write_text(SERVED.format(policy=policy, port=port).replace("ours", name))
            call("export", f"{name}.py", "--output", name)
        # Nothing listens yet.
        self.assertEqual([item["values"][0] for item in elements_of(call("run", "out.py"))], self.numbers)
        self.assertEqual(call("graph", "out/pipeline.py").stdout, call("graph", "out.py").stdout)

        addresses = [f"127.0.0.1:{number}" for number in worker_ports]
        for role in ["dispatcher", "--workers", *addresses], ["worker"]:
            self.assertEqual(self.start("data_service.py", *role).wait(), 2)
        servers = [self.start("data_service.py", "dispatcher", "--trusted-network", "--workers", *addresses)]
        servers += [
            self.start("data_service.py", "worker", "--trusted-network", "--host", "127.0.0.1", "--port", port)
            for port in worker_ports
        ]
        for server in servers:
            self.assertIn("is running", server.stdout.readline())
        os.environ["no_grpc_proxy"] = "127.0.0.1"
        # Under FILE each worker has half of the files, so both must deliver.
        for name in ["out", "dynamic"]:
            ds = import_export(name)["build_dataset"]()
            self.assertEqual(sorted(ds.as_numpy_iterator()), self.numbers)

    def test_a_profile_in_tensorflow_bypasses_the_service_and_sizes_it(self):
        Path("served.py").write_text(SERVED.format(policy="'DYNAMIC'", port=free_ports(1)[0]))
        call("profile", "served.py", "--engine=tensorflow", "--python", sys.executable, "--output", "tf.millprof")
        estimate = json.loads(call("service", "tf.millprof", "--accelerators=512", "--step-ms=1", "--json").stdout)
        self.assertEqual(estimate["engine"], "tensorflow")
        self.assertEqual(estimate["workers"], math.ceil(512_000 / estimate["worker_elements_per_second"]))


if __name__ == "__main__":
    unittest.main()
