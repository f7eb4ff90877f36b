import tensorflow as tf

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
GLOBAL_BATCH = 4 * strategy.num_replicas_in_sync


def decode(record):
    raw = tf.io.decode_raw(record, tf.uint8)
    image = tf.transpose(tf.reshape(raw[1:], (3, 8, 8)), (1, 2, 0))
    return tf.image.per_image_standardization(tf.cast(image, tf.float32)), tf.cast(raw[0], tf.int32)


def records(name):
    return tf.data.FixedLengthRecordDataset(f"data/{name}.bin", 193).map(decode)


train_data = records("train").shuffle(64, seed=1).batch(GLOBAL_BATCH)
test_data = records("test").batch(GLOBAL_BATCH)
train_dist = strategy.experimental_distribute_dataset(train_data)
test_dist = strategy.experimental_distribute_dataset(test_data)

with strategy.scope():
    model = tf.keras.Sequential([tf.keras.Input((8, 8, 3)), tf.keras.layers.Flatten(), tf.keras.layers.Dense(10)])
    optimizer = tf.keras.optimizers.SGD(0.01)


def loss_of(images, labels):
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(images))
    return tf.nn.compute_average_loss(losses, global_batch_size=GLOBAL_BATCH)


def update(images, labels):
    with tf.GradientTape() as tape:
        loss = loss_of(images, labels)
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_variables), model.trainable_variables))
    return loss


@tf.function
def run(function, batch):
    return strategy.reduce("SUM", strategy.run(function, args=batch), axis=None)


for epoch in range(2):
    for batch in train_dist:
        run(update, batch)
    print(epoch, sum(float(run(loss_of, batch)) for batch in test_dist))
