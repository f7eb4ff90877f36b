"""The export's targets and notes, and the estimate of service workers, as far as they need no TensorFlow."""

import json
import math
import unittest

from command_case import CommandCase

SERVICE = "ds = tf.data.Dataset.range(5).apply(tf.data.experimental.service.distribute({}))"


class ExportTest(CommandCase):
    def export(self, body, *flags, status=0):
        self.write("job.py", body)
        notes = self.call("export", "job.py", "--output", "out", *flags, status=status).stderr
        return "" if status else (self.folder / "out/pipeline.py").read_text(), notes

    def test_stages_stay_apart_where_only_their_arguments_come_from_files(self):
        start = (
            "import glob\nnames = glob.glob('*.py')\nsize = lambda p: tf.strings.length(p) + len(names)\n"
            "files = lambda **more: tf.data.Dataset.list_files('*.py', **more)\n"
        )
        for body, count in [
            ("ds = tf.data.TextLineDataset(files(seed=1)).cache()", 3),
            ("mixed = files().shuffle(len(names))\nval = mixed.take(1).map(size)\nds = mixed.skip(1).map(size)", 6),
        ]:
            self.write("job.py", start + body)
            self.call("import", "job.py", "--output", "job.millrace")
            self.assertEqual((self.folder / "job.millrace").read_text().count("stages {"), count)

    def test_version_1_code_is_respelled_and_means_the_same(self):
        python, notes = self.export(
            "def pairs(n):\n    return tf.data.Dataset.range(n, name='inner').batch(2, deterministic=True).unbatch()\n"
            "ds = tf.data.Dataset.range(9, output_type=tf.int32).filter(lambda x: (x + 1) % 2 == 0, name='odd')\n"
            "ds = ds.flat_map(lambda n: pairs(tf.cast(n, tf.int64))).padded_batch(3).rebatch(2)\n"
            "ds = ds.prefetch(tf.data.AUTOTUNE)",
            "--target=1.15",
        )
        for later in ["name=", "==", "deterministic", "output_type", ".rebatch", "tf.data.AUTOTUNE", ").unbatch()"]:
            self.assertNotIn(later, python)
        self.assertIn("# odd\n    ds = ds.filter(lambda x: tf.equal((x + 1) % 2, 0))", python)
        self.assertIn("padded_shapes=tf_v1.data.get_output_shapes(ds)", python)
        self.assertIn("left out: batch(deterministic=True)", notes)
        self.assertEqual(self.call("run", "out/pipeline.py").stdout, self.call("run", "job.py").stdout)

    def test_version_1_gets_its_options_and_names_what_it_lacks(self):
        python, notes = self.export(
            "options = tf.data.Options()\noptions.experimental_stateful_whitelist = ['RandomUniform']\n"
            "options.experimental_stats.aggregator = tf.data.experimental.StatsAggregator()\n"
            "options.autotune.ram_budget = 5\n"
            "ds = tf.data.Dataset.range(4).apply(tf.data.experimental.latency_stats('delay'))\n"
            "ds = ds.map(lambda x: tf.repeat(x, 2)).shuffle(2, seed=1).with_options(options)",
            "--target=1.15",
        )
        for kept in [
            'stateful_whitelist = ["RandomUniform"]',
            "tf_v1.data.experimental.StatsAggregator()",
            "latency_stats(",
        ]:
            self.assertIn(kept, python)
        for noted in ["left out: autotune_options.ram_budget", "lacks: tf.repeat", "another order"]:
            self.assertIn(noted, notes)

    def test_a_service_stage_is_checked(self):
        for arguments, cause in [
            ("'sometimes', 'localhost:1'", "must be one of OFF, DYNAMIC"),
            ("'OFF', ''", "dispatcher's address"),
            ("'OFF', 'localhost:1', job_name=''", "job_name cannot be empty"),
            ("'OFF', 'localhost:1', consumer_index=0", "go together"),
        ]:
            self.assertIn(cause, self.export(SERVICE.format(arguments), status=1)[1])
        served = SERVICE.format("'parallel_epochs', 'localhost:1'")
        self.assertIn("no tf.data service", self.export(served, "--target=1.15", status=1)[1])
        python, notes = self.export(served, "--multi-worker")
        self.assertIn("ShardingPolicy.OFF", python)
        self.assertIn("every service worker gives all", notes)
        self.assertIn("has no job_name", notes)

    def test_a_multi_worker_export_gives_workers_one_order_or_is_refused(self):
        python, notes = self.export("ds = tf.data.Dataset.range(9).shuffle(9)", "--multi-worker")
        self.assertIn("seed=1 if num_workers > 1 else None", python)
        self.assertEqual(notes, "")
        body = "ds = tf.data.Dataset.range(9).flat_map(lambda n: tf.data.Dataset.range(n).shuffle(9))"
        self.assertEqual(self.export(body)[1], "")
        self.assertIn("seed", self.export(body, "--multi-worker", status=1)[1])

    def test_service_workers_follow_from_a_profile(self):
        def estimate(profile, *flags):
            return json.loads(
                self.call("service", profile, "--accelerators=4096", "--step-ms=0.5", "--json", *flags).stdout
            )

        self.write("job.py", "ds = tf.data.Dataset.range(200).map(lambda x: tf.ones([5000]) * 2 + float(x), -1)")
        self.call("profile", "job.py", "--output", "free.millprof")
        free = estimate("free.millprof")
        self.assertEqual((free["engine"], free["measured"]), ("builtin", True))
        self.assertAlmostEqual(free["needed_elements_per_second"], 8_192_000)
        self.assertEqual(free["workers"], math.ceil(8_192_000 / free["worker_elements_per_second"]))
        self.assertGreater(free["workers_with_headroom"], free["workers"])
        self.assertAlmostEqual(free["bytes_per_second"] / 8_192_000, 20_000, delta=4000)
        small, large = (estimate("free.millprof", f"--worker-cores={cores}") for cores in [1, 64])
        self.assertLess(large["workers"], small["workers"])

        self.call("profile", "job.py", "--step-ms=1", "--output", "paced.millprof")
        self.assertFalse(estimate("paced.millprof")["measured"])
        self.assertIn(
            "the built-in engine", self.call("service", "paced.millprof", "--accelerators=1", "--step-ms=1").stdout
        )
        self.call("service", "free.millprof", "--accelerators=1", "--step-ms=0", status=2)


if __name__ == "__main__":
    unittest.main()
