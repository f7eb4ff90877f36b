"""Each script of cases/ and respelled/ has the mistake that its first line names, and its twin has none.

The kinds are model-labelled. The pictures and tables in data/ are synthetic.
"""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
# By the kind of finding, the scripts that must get it.
KINDS = {
    "augmented_apart": "pair_augmented_apart",
    "batched_twice": "batched_twice",
    "cache_after_random": "cache_after_other_random cache_random_hidden false_cache_fixed_draws",
    "cache_too_large": "cache_too_large",
    "constant_label": "label_constant",
    "constant_seed": "stateless_fixed_seed",
    "data_runs_out": "steps_exceed_data",
    "draws_restart": "seeded_map_restarts",
    "endless_branch": "endless_branch_starves",
    "header_as_data": "header_as_data",
    "mask_interpolated": "mask_interpolated",
    "not_finite": "not_finite",
    "not_scaled": "convert_after_resize",
    "one_class_batches shuffle_too_small": "false_small_buffer false_sorted_column sorted_labels_unmixed",
    "one_draw_per_batch": "one_draw_per_batch",
    "one_hot_out_of_range": "one_hot_out_of_range",
    "png_depth_lost": "png_depth_lost",
    "prefetch_too_large": "prefetch_too_large",
    "python_draw_in_map": "python_random_in_map",
    "result_discarded": "result_discarded",
    "saturated": "range_saturated",
    "seed_per_worker": "shard_seed_per_worker",
    "shared_cache_file": "cache_file_shared",
    "shuffled_apart": "zip_shuffled_apart",
    "split_by_class": "split_sorted",
    "split_leak": "false_split_resume split_after_repeat split_after_sampling split_by_position split_ranges_overlap "
    "split_other_randomness split_through_join split_two_shuffles",
    "unsorted_listings": "unsorted_listings_paired",
    "validation_augmented": "validation_augmented",
    "values_vanish": "int_image_vanishes scaled_twice",
    "zip_lengths_differ": "zip_lengths_differ",
}
KINDS_OF = {name: set(kinds.split()) for kinds, names in KINDS.items() for name in names.split()}


class MistakesTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(HERE / "data", self.folder / "data")

    def check(self, name, *flags):
        # Only data that cannot be read to its end uses up its time.
        seconds = "1" if "too_large" in name else "600"
        words = [os.environ["MILLRACE_CLI"], "check", name, "--json", "--seconds", seconds, *flags]
        result = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        self.assertTrue(result.stdout, result.stderr)
        report = json.loads(result.stdout)
        self.assertEqual(result.returncode, bool(report["findings"]) and not flags)
        return report

    def check_text(self, text, *flags):
        (self.folder / "job.py").write_text(text)
        return self.check("job.py", *flags)

    def test_each_mistake_is_found_and_no_twin_is_blamed(self):
        scripts = sorted(HERE.glob("*/*.py"))
        self.assertGreater(len(scripts), 100)
        for script in scripts:
            with self.subTest(f"{script.parent.name}/{script.name}"):
                shutil.copy(script, self.folder)
                findings = self.check(script.name)["findings"]
                if script.stem.endswith("_ok"):
                    self.assertEqual(findings, [])
                else:
                    right = [each for each in findings if each["kind"] in KINDS_OF[script.stem]]
                    self.assertTrue(right, findings)
                    self.assertRegex(right[0]["source"], rf"^{script.name}:\d+$")
                    self.assertTrue(right[0]["evidence"])
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"data", *(each.name for each in scripts)})

    def test_a_leak_is_counted_and_shown(self):
        (finding,) = self.check_text((HERE / "cases/split_ranges_overlap.py").read_text())["findings"]
        self.assertEqual(finding["evidence"], "60 of 60 validation rows are also trained on")
        self.assertEqual(len(finding["examples"]), 3)

    def test_a_comment_accepts_one_kind_in_one_place(self):
        text = "import tensorflow as tf\nds = tf.data.Dataset.range(9).shuffle(9){}\nds = ds.cache(){}\n"
        accepting = "  # millrace: accept cache_after_shuffle"
        self.assertEqual(self.check_text(text.format("", accepting))["findings"], [])
        self.assertTrue(self.check_text(text.format(accepting, ""))["findings"])
        self.assertTrue(self.check_text(text.format("", "  # millrace: accept split_leak"))["findings"])

    def test_a_fix_that_would_drop_a_class_is_not_made(self):
        text = (
            "import tensorflow as tf\n"
            "files = tf.data.Dataset.list_files('data/insects/*/*.jpg')\n"
            "rows = files.map(lambda path: (path, tf.strings.split(path, '/')[-2]))\n"
            "val_ds = rows.take(8)\nds = rows.skip(8)\n"
        )
        self.assertEqual([each["kind"] for each in self.check_text(text)["findings"]], ["split_leak"])
        self.assertEqual(self.check_text(text, "--fix", "--output", "fixed.millrace")["findings"], [])
        words = [os.environ["MILLRACE_CLI"], "run", "fixed.millrace"]
        lines = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=True).stdout.splitlines()
        trained = {json.loads(line)[1]["values"][0] for line in lines}
        self.assertEqual(trained, {path.name for path in (self.folder / "data/insects").iterdir()})

    def test_what_was_only_sampled_is_said(self):
        report = self.check_text("import tensorflow as tf\nds = tf.data.Dataset.range(10**12).batch(1000)\n")
        self.assertEqual(report["notes"], ["the values of ds were judged on its first 100,000 rows"])


if __name__ == "__main__":
    unittest.main()
