"""A write that is killed or runs out of space leaves every old file whole.

A limit on file size stands for both. The write that passes it kills the process by SIGXFSZ, or fails as on a full disk
if that signal is ignored.
"""

import os
import resource
import signal
import unittest

from command_case import CommandCase

WRITES = {
    "save": ["import", "p.py", "-o", "out/p.millrace"],
    "export": ["export", "p.py", "-o", "out"],
    "records": ["records", "write", "p.py", "-o", "out/written", "--shards", "2"],
    "conversion": ["records", "convert", "in", "-o", "out/converted", "--shards", "2", "--compression-type", "GZIP"],
    "profile": ["profile", "p.py", "--output", "out/p.millprof"],
    "checkpoint": ["run", "p.py", "--limit", "3", "--checkpoint", "out/p.ckpt"],
}


def limited(size, on_signal):
    def limit():
        signal.signal(signal.SIGXFSZ, on_signal)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


class InterruptedWritesTest(CommandCase):
    def setUp(self):
        super().setUp()
        (self.folder / "out").mkdir()

    def prepare(self, count):
        self.write("p.py", f"ds = tf.data.Dataset.range({count}).shuffle({count}, seed=1)")
        self.call("records", "write", "p.py", "-o", "in")

    def outputs(self):
        return {path.name: path.read_bytes() for path in (self.folder / "out").iterdir()}

    def has_nameless_files(self):
        try:
            os.close(os.open(self.folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            return False
        return True

    def test_old_files_stay_whole_and_nothing_is_left_beside_them(self):
        self.prepare(200)
        for words in WRITES.values():
            self.call(*words)
        old = self.outputs()
        self.prepare(300)
        for name, words in WRITES.items():
            for size in (0, 100):
                with self.subTest(name, size=size):
                    full = self.call(*words, status=1, preexec_fn=limited(size, signal.SIG_IGN))
                    self.assertIn("error: ResourceExhausted: cannot write out/", full.stderr)
                    self.assertEqual(self.outputs(), old)
                    self.call(*words, status=-signal.SIGXFSZ, preexec_fn=limited(size, signal.SIG_DFL))
                    if not self.has_nameless_files():
                        for path in self.folder.glob("out/.millrace-*.tmp"):
                            path.unlink()
                    self.assertEqual(self.outputs(), old)

    def test_a_replaced_file_keeps_its_permissions(self):
        self.prepare(3)
        self.call(*WRITES["save"])
        (self.folder / "out/p.millrace").chmod(0o640)
        self.call(*WRITES["save"])
        self.assertEqual((self.folder / "out/p.millrace").stat().st_mode & 0o777, 0o640)

    def test_a_cache_touches_no_file_that_is_there(self):
        for name in ("c", "c.index", "c.data-00000-of-00001"):
            (self.folder / "out" / name).write_text("theirs")
        old = self.outputs()
        self.write("p.py", "ds = tf.data.Dataset.range(100).cache('out/c').repeat(2)")
        self.assertEqual(len(self.call("run", "p.py").stdout.splitlines()), 200)
        full = self.call("run", "p.py", status=1, preexec_fn=limited(100, signal.SIG_IGN))
        self.assertIn("cannot write the cache out/c", full.stderr)
        self.call("run", "p.py", status=-signal.SIGXFSZ, preexec_fn=limited(100, signal.SIG_DFL))
        self.assertEqual(self.outputs(), old)

    def test_a_cache_that_could_not_be_written_is_not_replayed(self):
        self.write("p.py", "ds = tf.data.Dataset.range(100).cache('out/c').repeat(2).map(lambda x: x).ignore_errors()")
        result = self.call("run", "p.py", preexec_fn=limited(1000, signal.SIG_IGN))
        dropped = 200 - len(result.stdout.splitlines())
        self.assertIn(f"ignored {dropped} errors", result.stderr)

    def test_a_newer_document_is_refused_unchanged(self):
        (self.folder / "out/new.millrace").write_text("format_version: 99\nnovelty { a: 1 }\n")
        old = self.outputs()
        for words in (["run"], ["export", "-o", "out"], ["import", "-o", "out/new.millrace"], ["tune", "-o", "out/t"]):
            self.assertIn("update Millrace", self.call(words[0], "out/new.millrace", *words[1:], status=1).stderr)
        self.assertEqual(self.outputs(), old)


if __name__ == "__main__":
    unittest.main()
