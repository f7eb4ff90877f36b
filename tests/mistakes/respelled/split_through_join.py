# Two reshuffling corpora are concatenated and then cut, so the cut through the second one moves lines between the parts on each pass.
import tensorflow as tf


def corpus(filenames, size):
    lines = tf.data.TextLineDataset(filenames)
    return lines.shuffle(size, seed=13)


phrases = corpus(["data/pairs/source.txt"], 40)
log_lines = corpus([f"data/logs/day{n}.txt" for n in range(6)], 120)
combined = phrases.concatenate(log_lines).map(lambda line: {"text": tf.strings.lower(line)})

train_text = combined.take(130).shuffle(130).batch(10)
val_text = combined.skip(130).batch(10)
