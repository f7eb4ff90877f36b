"""The command line as scripts rely on it: formats, messages and exit statuses."""

import json
import unittest

from command_case import CommandCase


class CommandsTest(CommandCase):
    def setUp(self):
        super().setUp()
        (self.folder / "words.txt").write_text("a\nb\nc\n")
        self.write("words.py", "print('hello')\nds = tf.data.TextLineDataset('words.txt', name='read').repeat()")

    def test_run_prints_elements_and_nothing_else(self):
        result = self.call("run", "words.py", "--limit", "4")
        self.assertEqual([json.loads(line)["values"][0] for line in result.stdout.splitlines()], list("abca"))
        self.assertEqual(result.stderr, "hello\n")

    def test_a_document_finds_its_files_from_any_directory(self):
        (self.folder / "elsewhere").mkdir()
        self.call("import", "words.py", "--output", "elsewhere/words.millrace")
        result = self.call("run", "words.millrace", "--limit", "1", cwd="elsewhere")
        self.assertEqual(json.loads(result.stdout)["values"], ["a"])

    def test_a_checkpoint_continues_where_a_run_stopped(self):
        self.write("mixed.py", "ds = tf.data.Dataset.range(30).shuffle(9, seed=1).prefetch(4)")
        first = self.call("run", "mixed.py", "--limit", "11", "--checkpoint", "at.ckpt").stdout
        rest = self.call("run", "mixed.py", "--restore", "at.ckpt").stdout
        self.assertEqual(first + rest, self.call("run", "mixed.py").stdout)
        self.assertIn("another pipeline", self.call("run", "words.py", "--restore", "at.ckpt", status=1).stderr)

    def test_a_saved_profile_reports_the_same_and_gates_a_slower_run(self):
        self.write("passes.py", "ds = tf.data.TextLineDataset('words.txt', name='read').repeat(200)")
        slow = ["profile", "passes.py", "--storage-latency-ms"]
        taken = self.call(*slow, "1", "--json", "--output", "base.millprof", "--trace", "t.json", "--csv", "s.csv")
        self.assertEqual(self.call("report", "base.millprof", "--json").stdout, taken.stdout)
        self.assertEqual(json.loads(taken.stdout)["limit"], "storage")
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        self.assertIn("read: reading", {event["name"] for event in events})
        self.assertTrue((self.folder / "s.csv").read_text().startswith("name,op,elements,"))
        same = self.call("report", "base.millprof", "--baseline", "base.millprof", "--what-if-cores", "8").stdout
        self.assertIn("+0% is within the noise", same)
        self.assertIn("On 8 cores: about", same)
        slower = self.call(*slow, "60000", "--seconds", "0.3", "--baseline", "base.millprof", status=1)
        self.assertIn("below the", slower.stderr)

    def test_sweep_prints_a_row_for_each_value(self):
        self.write("mix.py", "ds = tf.data.Dataset.range(50).shuffle(2, name='mix')")
        words = ["sweep", "mix.py", "--argument", "buffer_size", "--values", "1,40", "--stage"]
        self.assertEqual([row.split()[0] for row in self.call(*words, "mix").stdout.splitlines()[1:]], ["1", "40"])
        self.assertIn("the stages are: range, mix", self.call(*words, "max", status=1).stderr)

    def test_graph_shows_what_each_pass_did(self):
        self.write("fused.py", "ds = tf.data.Dataset.range(9).map(tf.range, name='spread').batch(1)")
        lines = self.call("graph", "fused.py").stdout.splitlines()
        self.assertEqual(lines[1], "  2  spread + batch = map + batch(1)  parallel: AUTOTUNE")
        self.assertIn("filter_fusion: off", lines)
        self.assertIn("batch_size=1", self.call("graph", "fused.py", "--serialize").stdout)

    def test_simulate_runs_each_worker(self):
        self.write("five.py", "ds = tf.data.Dataset.range(5)")
        rows = self.call("simulate", "five.py", "--workers", "2").stdout.splitlines()[-2:]
        self.assertEqual([row.split()[:2] for row in rows], [["0", "3"], ["1", "2"]])

    def test_an_export_leaves_out_the_statistics_stages(self):
        self.write("old.py", "ds = tf.data.Dataset.range(2).apply(tf.data.experimental.latency_stats('t'))")
        self.call("export", "old.py", "--output", "out")
        self.assertIn("# Only TensorFlow 1 has latency_stats(", (self.folder / "out/pipeline.py").read_text())
        self.assertNotIn("apply(", (self.folder / "out/pipeline.py").read_text())

    def test_profile_json_has_the_promised_fields(self):
        self.write("passes.py", "ds = tf.data.TextLineDataset('words.txt', name='read').repeat(200)")
        profile = json.loads(self.call("profile", "passes.py", "--json").stdout)
        self.assertAlmostEqual(profile["elements_per_second"], profile["elements"] / profile["seconds"], places=3)
        self.assertIn(profile["bottleneck"], ["read", "repeat"])
        self.assertEqual([stage["name"] for stage in profile["stages"]], ["read", "repeat"])
        self.assertEqual([stage["elements"] for stage in profile["added_stages"]], [profile["elements"]])
        self.assertLessEqual({"op", "work_seconds", "wait_seconds", "p50_us", "p99_us"}, profile["stages"][0].keys())

    def test_a_long_step_is_cut_short_by_the_time_limit(self):
        # On a busy machine the shorter run may end before its step has begun.
        for seconds in ["1", "30"]:
            profile = self.call("profile", "words.py", "--seconds", seconds, "--step-ms", "3000000", "--json").stdout
            if elements := json.loads(profile)["elements"]:
                break
        self.assertEqual(elements, 1)

    def test_failures_name_their_cause_and_give_status_1(self):
        (self.folder / "bad.millrace").write_text("format_version: 1\nstages {")
        self.write("lost.py", "ds = tf.data.TFRecordDataset('lost.tfrecord')")
        self.write("wrong.py", "ds = tf.data.TFRecordDataset('words.py')")
        for command in ("run", "profile"):
            for file, start, named in [
                ("absent.py", "error: NotFound", "absent.py"),
                ("bad.millrace", "error: InvalidArgument", "bad.millrace:2"),
                ("lost.py", "error: NotFound: lost.py:2", "lost.tfrecord"),
                ("wrong.py", "error: DataLoss: wrong.py:2", "words.py"),
            ]:
                message = self.call(command, file, status=1).stderr
                self.assertTrue(message.startswith(start) and named in message, message)

    def test_workers_reports_shares_and_warns(self):
        report = json.loads(self.call("workers", "words.py", "--workers", "2", "--policy", "data", "--json").stdout)
        self.assertEqual([worker["elements"] for worker in report["workers"]], [2, 1])
        self.assertTrue(report["one_epoch"] and report["coverage"]["exactly_once"])
        result = self.call("workers", "words.py", "--workers", "2")
        self.assertIn('AUTO shards the files of "read"', result.stdout)
        self.assertIn('warning: "read" has 1 file for 2 workers', result.stderr)

    def test_records_are_written_from_a_named_stage_and_compared(self):
        self.assertIn("never ends", self.call("records", "write", "words.py", "-o", "out", status=1).stderr)
        self.call("records", "write", "words.py", "--stage", "read", "-o", "out", "--compression-type", "gzip")
        summary = json.loads(self.call("records", "inspect", "out", "--json").stdout)
        self.assertEqual((summary["compression"], summary["records"]), ("GZIP", 3))
        self.assertIn("GZIP level 9", self.call("records", "compare", "out").stdout)
        refused = self.call("records", "convert", "out", "-o", "new", "--mem-level", "0", status=1)
        self.assertIn("mem_level must be from 1 to 9", refused.stderr)

    def test_wrong_usage_gives_status_2(self):
        for words in [[], ["walk"], ["run"], ["run", "words.py", "--limit", "x"], ["export", "words.py"]]:
            self.assertIn("error:", self.call(*words, status=2).stderr)

    def test_export_asks_before_replacing_a_foreign_file(self):
        (self.folder / "pipeline.py").write_text("mine")
        self.assertIn("--force", self.call("export", "words.py", "--output", ".", status=1).stderr)
        self.assertEqual((self.folder / "pipeline.py").read_text(), "mine")
        self.call("export", "words.py", "--output", ".", "--force")
        self.assertIn("def build_dataset(", (self.folder / "pipeline.py").read_text())


if __name__ == "__main__":
    unittest.main()
