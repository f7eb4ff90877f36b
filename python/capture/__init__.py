"""Captures the tf.data pipelines of a training program, for Millrace to open.

    python millrace_capture.py --output job.millrace -- train.py --data-dir photos

runs the program until it would train, and writes its datasets as a document. That holds the program's functions, and
can hold its data: file names, labels, vocabularies and arrays, in the document and in the folder job.arrays.

    millrace_capture.profile(ds, "run.millprof")

records one dataset's graph and TensorFlow's timings. That file holds no data.
"""
