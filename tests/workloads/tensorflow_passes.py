"""Times one pass over a script's `ds` for each line of input, and prints it as a line of JSON.

The pipeline is drained inside TensorFlow's runtime, so no Python loop is timed.
"""

import json
import resource
import runpy
import sys
import time

import tensorflow as tf


def pass_timer(ds):
    count = tf.function(lambda limit: ds.take(limit).reduce(0, lambda n, _: n + 1))
    count(tf.constant(1, tf.int64))

    def timed():
        start = time.perf_counter()
        elements = iter(ds)
        next(elements)
        first = time.perf_counter() - start
        del elements
        start, cpu = time.perf_counter(), time.process_time()
        elements = int(count(tf.constant(2**62, tf.int64)))
        return {
            "elements": elements,
            "seconds": time.perf_counter() - start,
            "cpu_seconds": time.process_time() - cpu,
            "first_seconds": first,
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        }

    return timed


if __name__ == "__main__":
    one_pass = pass_timer(runpy.run_path(sys.argv[1])["ds"])
    for _ in sys.stdin:
        print(json.dumps(one_pass()), flush=True)
