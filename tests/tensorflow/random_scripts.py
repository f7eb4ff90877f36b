"""Makes random scripts. A step is kept only if TensorFlow accepts it, so most scripts run to their end."""

import random

import tensorflow as tf

# {x} and {y} are earlier values, {a} an axis, {n} a small count, {i} any small integer, {t} a type and {b} a bool.
EXPRESSIONS = """
{x} + {y}; {x} - {y}; {x} * {y}; {x} / {y}; {x} // {y}; {x} % {y}; {x} + {i}; {i} - {x}; {x} * 0.5; {x} / {n}
{x} // {i}; {x} % {i}; {x} ** {n}; -{x}; abs({x}); ~{x}; {x} < {y}; {x} >= {i}; {x} == {x}; {x} != {i}; {x} & {y}
{x} | {y}; {x} ^ {y}; {x} @ {y}; {x}[{i}]; {x}[{i}:]; {x}[:{i}]; {x}[{i}:{i}:{i}]; {x}[..., {i}]; {x}[:, ::-1]
{x}[None, ..., None]; {x}[{i}, {i}:]; {x}[{y}]; tf.minimum({x}, {y}); tf.maximum({x}, {i}); tf.sign({x})
tf.clip_by_value({x}, {i}, 4); tf.square({x}); tf.round({x}); tf.floor({x}); tf.math.ceil({x}); tf.tanh({x})
tf.sqrt(tf.abs({x})); tf.math.log1p(tf.abs({x})); tf.sigmoid({x}); tf.nn.relu({x}); tf.nn.softmax({x})
tf.equal({x}, {y}); tf.math.divide_no_nan({x}, {y})
tf.math.squared_difference({x}, {y}); tf.cast({x}, {t})
tf.saturate_cast({x}, tf.int8)
tf.reduce_sum({x}, {a}); tf.reduce_mean({x}, {a}, keepdims={b}); tf.reduce_max({x}); tf.reduce_min({x}, [0, -1])
tf.reduce_prod({x}, {a}); tf.reduce_any({x}, {a}); tf.reduce_all({x}); tf.math.reduce_std({x}, {a})
tf.math.count_nonzero({x}, {a}); tf.argmax({x}, {a}); tf.argmin({x}, {a}, tf.int32); tf.cumsum({x}, {a}, {b}, {b})
tf.sort({x}, {a}); tf.argsort({x}, {a}, "DESCENDING", True); tf.math.top_k({x}, 1).values; tf.unique({x}).y
tf.unique_with_counts({x}).count; tf.shape({x}); tf.size({x}); tf.rank({x}); tf.reshape({x}, [-1])
tf.reshape({x}, [{n}, -1]); tf.reshape({x}, [tf.shape({x})[0], -1]); tf.expand_dims({x}, {a}); tf.squeeze({x})
tf.squeeze({x}, {a}); tf.transpose({x}); tf.transpose({x}, [1, 0, 2]); tf.broadcast_to({x}, tf.shape({y}))
tf.concat([{x}, {y}], {a}); tf.stack([{x}, {x}], {a}); tf.stack([{x}, {y}]); tf.unstack({x}, axis={a})[0]
tf.split({x}, {n}, {a})[-1]; tf.split({x}, [1, -1], {a})[1]; tf.slice({x}, [0, 1], [-1, 1]); tf.tile({x}, [{n}])
tf.tile({x}, [{n}, {n}]); tf.repeat({x}, {n}); tf.repeat({x}, {n}, {a}); tf.pad({x}, [[{n}, 0]])
tf.pad({x}, [[1, 0], [0, 1]], "REFLECT"); tf.pad({x}, [[0, 1], [{n}, 1]], "SYMMETRIC"); tf.reverse({x}, [{a}])
tf.roll({x}, {i}, {a}); tf.where({x}); tf.where({x} > {i}, {x}, {y}); tf.gather({x}, [0, 0], axis={a})
tf.gather({x}, {y}); tf.gather({x}, tf.argsort({x}), batch_dims=1); tf.gather_nd({x}, [[0, 0]])
tf.boolean_mask({x}, {x} > {i}); tf.boolean_mask({x}, {y}); tf.one_hot({x}, {n}); tf.one_hot({x}, 3, 5, -1, {a})
tf.sequence_mask({x}); tf.sequence_mask({x}, {n}, {t}); tf.zeros_like({x}); tf.ones_like({x}, {t})
tf.fill(tf.shape({x}), {i}); tf.range(tf.size({x})); tf.range({x}, 9, {n}); tf.matmul({x}, {x}, transpose_a=True)
tf.cond(tf.size({x}) > {n}, lambda: {x}, lambda: {y}); tf.map_fn(lambda row: row + row, {x})
tf.tensor_scatter_nd_update({x}, [[0]], {x}[-1:]); tf.sparse.to_dense(tf.sparse.from_dense({x}))
tf.sparse.from_dense({x}); tf.RaggedTensor.from_tensor({x}); tf.RaggedTensor.from_tensor({x}, padding={i})
{x}.to_tensor(); {x}.row_lengths(); {x}.flat_values; {x}.to_sparse(); {x}.values; tf.strings.as_string({x})
tf.strings.split({x}); tf.strings.split({x}, "a", {i}); tf.strings.length({x}, "UTF8_CHAR"); tf.strings.upper({x})
tf.strings.lower({x}, "utf-8"); tf.strings.strip({x}); tf.strings.substr({x}, 0, {i}); tf.strings.bytes_split({x})
tf.strings.unicode_decode({x}, "UTF-8"); tf.strings.reduce_join({x}, {a}, separator="-"); tf.strings.to_number({x})
tf.strings.join([{x}, {y}], "+"); tf.strings.regex_replace({x}, "[a-c]+", "<\\\\0>"); tf.io.serialize_tensor({x})
tf.strings.to_hash_bucket_fast({x}, 97); tf.io.decode_raw({x}, tf.uint8, fixed_length=4)
tf.random.stateless_uniform(tf.shape({x}), [{i}, tf.size({x})], 0, 9, {t})
tf.random.stateless_normal([{n}], [{i}, tf.size({x})]); tf.image.flip_left_right({x}); tf.image.rot90({x}, {i})
tf.image.resize({x}, [{n}, 4]); tf.image.resize({x}, [5, {n}], "nearest"); tf.image.resize({x}, [{n}, 2], "area")
tf.image.resize({x}, [{n}, 5], "lanczos3", antialias={b}); tf.image.central_crop({x}, 0.6)
tf.image.resize_with_crop_or_pad({x}, {n}, 4); tf.image.resize_with_pad({x}, 7, 6); tf.image.transpose({x})
tf.image.per_image_standardization({x}); tf.image.stateless_random_flip_up_down({x}, [{i}, {n}])
"""

STAGES = """
ds.map(lambda *e: tf.nest.map_structure(lambda x: x + x, e[0])); ds.map(lambda x: (x, x * 2), {n})
ds.map(lambda x: tf.range(tf.reduce_sum(x) % 5), tf.data.AUTOTUNE); ds.map(lambda *e: {{"b": e[0], "a": e[-1]}})
ds.map(lambda e: e["a"]); ds.map(lambda *e: e[-1]); ds.filter(lambda x: tf.reduce_sum(x) % {n} == 0)
ds.map(lambda x: 12 // (x % 5)).ignore_errors(); ds.map(lambda x: 12 // (x % 7)).batch({n}).ignore_errors()
ds.batch({n}); ds.batch({n}, {b}); ds.batch({n}, num_parallel_calls=2); ds.padded_batch({n}, drop_remainder={b})
ds.ragged_batch({n}); ds.sparse_batch({n}, [-1]); ds.unbatch(); ds.rebatch({n}, {b}); ds.rebatch([{n}, {n}])
ds.take({n} - 2); ds.take(12); ds.skip({n}); ds.shard(3, {n} - 1); ds.repeat({n}); ds.repeat().take(15); ds.cache()
ds.shuffle({n} + 2, {i}); ds.shuffle(50, {i}, {b}); ds.shuffle(4, {i}).repeat(2); ds.prefetch({n}); ds.enumerate({i})
ds.unique(); ds.take_while(lambda x: tf.reduce_sum(x) < 9); ds.scan(0, lambda n, e: (n + 1, (n, e)))
ds.window({n}, {n}, {n}, {b}); ds.window({n}).flat_map(lambda w: w.batch(2)); ds.flat_map(lambda w: w)
ds.flat_map(lambda x: D.from_tensors(x).repeat({n})); ds.flat_map(lambda x: D.range(x % 4).shuffle(3, {i}))
ds.interleave(lambda x: D.range(x % 4), {n}, {n}); ds.interleave(lambda x: D.range(x % 5), {n}, {n}, 1)
ds.interleave(lambda x: D.range(x % 3)); ds.interleave(D.from_tensor_slices, num_parallel_calls=tf.data.AUTOTUNE)
D.zip(ds, D.range({n} * 4)); D.zip({{"a": ds, "b": D.counter({i})}}); ds.concatenate(ds.take({n}))
D.zip(ds, ds.skip(1)); D.sample_from_datasets([ds, ds.take(2)], [0.6, 0.4], {i}, {b})
D.choose_from_datasets([ds, ds.skip(2)], D.range(2).repeat(5), {b})
ds.group_by_window(lambda x: tf.reduce_sum(x) % {n}, lambda key, group: group.batch(2), {n})
ds.bucket_by_sequence_length(tf.size, [2, 4], [{n}, 2, {n}])
"""

HEADER = "import tensorflow as tf\nD = tf.data.Dataset\n"
TYPES = ["tf.int32", "tf.int64", "tf.float32", "tf.float64", "tf.uint8", "tf.bool"]
WORDS = ["", "a", "ab ca", " 12 ", "-3.5", "Éa b", "7"]
ATTEMPTS = 60


def templates(table):
    return [template.strip() for line in table.strip().splitlines() for template in line.split("; ")]


def fill(template, rng, names=("",)):
    choices = {"x": names, "y": names, "a": [0, 1, -1, -2], "n": [1, 2, 3], "i": range(-3, 5), "t": TYPES}
    choices["b"] = [True, False]
    same = rng.choice(names[-2:])

    class Fields(dict):
        def __missing__(self, key):
            value = same if key == "x" else rng.choice(choices[key])
            return f"({value})" if isinstance(value, int) and value < 0 else value

    return template.format_map(Fields())


def random_tensor(rng, shape, dtype):
    if shape:
        return [random_tensor(rng, shape[1:], dtype) for _ in range(shape[0])]
    if dtype == "tf.string":
        return rng.choice(WORDS)
    if dtype == "tf.bool":
        return rng.random() < 0.5
    return rng.randint(-20, 20) / 4 if "float" in dtype else rng.randint(0 if dtype == "tf.uint8" else -4, 6)


def accepted(source, scope):
    try:
        return eval(source, scope)
    except Exception:
        return None


def expression_script(rng):
    dtype = rng.choice([*TYPES, "tf.float32", "tf.int32", "tf.string", "tf.string"])
    shape = [3] + [rng.randint(1, 4) for _ in range(rng.randint(0, 3))]
    source = f"D.from_tensor_slices(tf.constant({random_tensor(rng, shape, dtype)!r}, {dtype}))"
    source += rng.choice(["", ".batch(2)"]) if len(shape) < 4 else ""
    scope = {"tf": tf, "D": tf.data.Dataset}
    scope["v0"] = next(iter(eval(source, scope)))
    names, lines, wanted = ["v0"], [], rng.randint(2, 6)
    for _ in range(ATTEMPTS):
        step = fill(rng.choice(templates(EXPRESSIONS)), rng, names)
        if len(lines) < wanted and tf.is_tensor(value := accepted(step, scope)):
            names.append(f"v{len(names)}")
            scope[names[-1]] = value
            lines.append(f"    {names[-1]} = {step}\n")
    return f"{HEADER}def f(v0):\n{''.join(lines)}    return {', '.join(names)}\nds = {source}.map(f)\n"


def stage_script(rng):
    lines = [f"ds = D.range({rng.randint(0, 14)})\n"]
    scope = {"tf": tf, "D": tf.data.Dataset}
    exec(lines[0], scope)
    wanted = rng.randint(2, 7)
    for _ in range(ATTEMPTS):
        step = fill(rng.choice(templates(STAGES)), rng)
        if len(lines) < wanted and (dataset := accepted(step, scope)) is not None:
            scope["ds"] = dataset
            lines.append(f"ds = {step}\n")
    return HEADER + "".join(lines)


def random_script(seed):
    return (stage_script if seed % 2 else expression_script)(random.Random(seed))
