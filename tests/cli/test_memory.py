"""Under `ulimit -v`, a run that would outgrow the memory stops with the stage's name and size."""

import os
import resource
import unittest

from command_case import CommandCase

IMAGES = "ds = tf.data.Dataset.range(10**7).map(lambda i: tf.fill([224, 224, 3], tf.cast(i, tf.float32)))"


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1_000_000_000, 1_000_000_000))


@unittest.skipIf(os.environ.get("MILLRACE_SANITIZE"), "the sanitizers reserve more addresses than any limit allows")
class MemoryTest(CommandCase):
    def failure(self, ending, *command):
        self.write("large.py", IMAGES + ending)
        return self.call(*command, "large.py", status=1, preexec_fn=limit_memory).stderr

    def test_buffers(self):
        for ending in (".prefetch(100000, name='big')", ".shuffle(100000, name='big')", ".cache(name='big')"):
            with self.subTest(ending):
                step = "--step-ms=20" if "prefetch" in ending else "--step-ms=0"
                message = self.failure(ending, "profile", step, "--seconds=100")
                self.assertRegex(message, r'ResourceExhausted: stage "big": it holds [\d.]+ MB in [\d,]+ elements')

    def test_a_batch(self):
        self.assertRegex(
            self.failure(".batch(5000, name='big')", "run"), r'stage "big": .*(it holds|no room for) [\d.]+ [MG]B'
        )


if __name__ == "__main__":
    unittest.main()
