"""`check` lists silent mistakes, sets its status by them, and fixes those that it safely can."""

import json
import unittest

from command_case import CommandCase


class CheckTest(CommandCase):
    def test_a_clean_pipeline_passes(self):
        self.write("good.py", "ds = tf.data.Dataset.range(20).cache().shuffle(20).batch(4)")
        self.assertEqual(self.call("check", "good.py").stdout, "No mistake was found.\n")
        self.assertEqual(json.loads(self.call("check", "good.py", "--json").stdout)["findings"], [])

    def test_a_mistake_fails_the_check(self):
        self.write("bad.py", "ds = tf.data.Dataset.range(20).shuffle(20).cache().batch(4)")
        self.assertIn('cache_after_shuffle: stage "cache"', self.call("check", "bad.py", status=1).stdout)
        (finding,) = json.loads(self.call("check", "bad.py", "--json", status=1).stdout)["findings"]
        self.assertEqual((finding["kind"], finding["stage"]), ("cache_after_shuffle", "cache"))
        self.assertEqual(finding["evidence"], "range → shuffle → cache")

    def test_what_cannot_be_built_does_not_pass(self):
        self.write("broken.py", "ds = tf.data.Dataset.range(20).batch(0)")
        self.assertIn("batch_size", self.call("check", "broken.py", status=1).stderr)
        self.assertIn("batch_size", self.call("check", "broken.py", "--fix", "-o", "fixed.millrace", status=1).stderr)

    def test_every_safe_fix_is_made(self):
        self.write("bad.py", "ds = tf.data.Dataset.range(20).shuffle(20).cache().shard(2, 0)")
        self.write("two.py", "ds = tf.data.Dataset.range(20).repeat().cache().batch(4).shuffle(5)")
        self.assertEqual(self.call("check", "two.py", "--fix", "--output", "two.millrace").stdout.count("fixed:"), 2)
        self.call("check", "two.millrace")
        report = self.call("check", "bad.py", "--fix", "--output", "bad.millrace").stdout
        self.assertIn("(Give it a seed)", report)
        self.assertIn('"shard" depends on the order', report)

    def test_fix_needs_an_output(self):
        self.write("good.py", "ds = tf.data.Dataset.range(20)")
        self.call("check", "good.py", "--fix", status=2)


if __name__ == "__main__":
    unittest.main()
