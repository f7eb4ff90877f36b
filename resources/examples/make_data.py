"""Writes the examples' data into the folder `data` beside this file.

Needs TensorFlow and the Debian packages dataset-fashion-mnist, python3-skimage and tzdata.
CREDITS gives the source and licence of each file.
"""

import csv
import gzip
import random
import re
from pathlib import Path

import tensorflow as tf

DATA = Path(__file__).parent / "data"
FASHION = Path("/usr/share/datasets/fashion-mnist")
PHOTOGRAPHS = Path("/usr/lib/python3/dist-packages/skimage/data")
ZONES = Path("/usr/share/zoneinfo/zone.tab")
SUBJECTS = ["chelsea.png", "coffee.png", "astronaut.png", "rocket.jpg"]


def example(image: bytes, label: int) -> bytes:
    features = {
        "image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[image])),
        "label": tf.train.Feature(int64_list=tf.train.Int64List(value=[label])),
    }
    message = tf.train.Example(features=tf.train.Features(feature=features))
    return bytes(message.SerializeToString(deterministic=True))


def write_shards(pattern: str, records: list[bytes], shards: int, compression: str = "") -> None:
    size = len(records) // shards
    for shard in range(shards):
        with tf.io.TFRecordWriter(str(DATA / pattern.format(shard)), compression) as writer:
            for record in records[shard * size : (shard + 1) * size]:
                writer.write(record)


def fashion_records(count: int) -> list[bytes]:
    images = gzip.decompress((FASHION / "t10k-images-idx3-ubyte.gz").read_bytes())[16:]
    labels = gzip.decompress((FASHION / "t10k-labels-idx1-ubyte.gz").read_bytes())[8:]
    return [example(images[i * 784 : (i + 1) * 784], labels[i]) for i in range(count)]


def photo_records(count: int) -> list[bytes]:
    """Crops of the photographs, labelled by photograph and scaled to the sizes usual in training sets."""
    chooser = random.Random(1)
    photographs = [tf.io.decode_image((PHOTOGRAPHS / name).read_bytes(), channels=3) for name in SUBJECTS]
    records = []
    for index in range(count):
        label = (index + index // 8) % len(photographs)
        height, width, _ = photographs[label].shape
        crop_width = int(min(width, height * 4 / 3) * chooser.uniform(0.7, 1))
        crop_height = crop_width * 3 // 4
        top, left = chooser.randint(0, (height - crop_height) // 2), chooser.randint(0, width - crop_width)
        crop = photographs[label][top : top + crop_height, left : left + crop_width]
        scaled_width = chooser.randrange(512, 1025, 32)
        image = tf.cast(tf.image.resize(crop, [scaled_width * 3 // 4, scaled_width]), tf.uint8)
        records.append(example(tf.io.encode_jpeg(image, quality=80, optimize_size=True).numpy(), label))
    return records


def degrees(angle: str, degree_digits: int) -> float:
    """Converts ISO 6709's sign, degrees, minutes and optional seconds."""
    whole, rest = angle[1 : 1 + degree_digits], angle[1 + degree_digits :]
    value = int(whole) + int(rest[:2]) / 60 + int(rest[2:] or 0) / 3600
    return round(-value if angle[0] == "-" else value, 4)


def write_cities() -> None:
    with (DATA / "cities.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["city", "country", "latitude", "longitude", "region"])
        for line in ZONES.read_text().splitlines():
            if not line.startswith("#"):
                country, position, zone = line.split("\t")[:3]
                latitude, longitude = re.findall(r"[+-]\d+", position)
                region, *_, city = zone.split("/")
                table.writerow([city.replace("_", " "), country, degrees(latitude, 2), degrees(longitude, 3), region])


if __name__ == "__main__":
    DATA.mkdir(exist_ok=True)
    write_shards("photos-{}.tfrecord", photo_records(32), shards=4)
    write_shards("fashion-{}.tfrecord.gz", fashion_records(2048), shards=2, compression="GZIP")
    write_cities()
