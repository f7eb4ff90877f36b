import tensorflow as tf

CENTRES = tf.reshape(tf.stack(tf.meshgrid(*[tf.linspace(0.125, 0.875, 4)] * 2), -1), (-1, 2))
ANCHORS = tf.concat([CENTRES - 0.15, CENTRES + 0.15], -1)


def area(boxes):
    return tf.reduce_prod(tf.maximum(boxes[..., 2:] - boxes[..., :2], 0), -1)


def mirror(image, boxes, classes):
    if tf.random.stateless_uniform((), tf.cast(boxes[0, :2] * 1e4, tf.int32)) > 0.5:
        image = tf.image.flip_left_right(image)
        boxes = tf.stack([boxes[:, 0], 1 - boxes[:, 3], boxes[:, 2], 1 - boxes[:, 1]], -1)
    return image, boxes, classes


def match(boxes, classes):
    """The class of each anchor, or 0 for the background."""
    boxes, classes = tf.boolean_mask(boxes, classes >= 0), tf.boolean_mask(classes, classes >= 0)
    shared = area(tf.concat([tf.maximum(ANCHORS[:, None, :2], boxes[:, :2]),
                             tf.minimum(ANCHORS[:, None, 2:], boxes[:, 2:])], -1))
    overlap = shared / (area(ANCHORS)[:, None] + area(boxes) - shared)
    labels = tf.where(tf.reduce_max(overlap, 1) > 0.3, tf.gather(classes, tf.argmax(overlap, 1)) + 1, 0)
    return tf.tensor_scatter_nd_update(labels, tf.argmax(overlap, 0)[:, None], classes + 1)
