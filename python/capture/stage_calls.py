"""Notes on each dataset the call that made it, in the words of Millrace's stages."""

from __future__ import annotations

import copy
import functools
import importlib
import importlib.util
import inspect
import itertools
import random
import threading
from dataclasses import dataclass, field
from typing import Any

from .hooks import Hook, wrap
from .lazy import Json, dataset_metadata_pb2, eager_context, np, tf
from .user_code import calling_place

METHODS = """batch bucket_by_sequence_length cache choose_from_datasets concatenate counter enumerate filter flat_map
from_generator from_tensor_slices from_tensors group_by_window ignore_errors interleave list_files map padded_batch
prefetch ragged_batch random range rebatch repeat sample_from_datasets scan shard shuffle skip sparse_batch take
take_while unbatch unique window with_options zip""".split()
# Below tensorflow.python.data, the classes that are called directly or by tf.data.experimental's transformations.
CLASSES = {
    "ops.readers": {
        "TFRecordDatasetV2": "tfrecord",
        "TextLineDatasetV2": "text_lines",
        "FixedLengthRecordDatasetV2": "fixed_length_records",
        "ParallelInterleaveDataset": "parallel_interleave",
    },
    "ops.dataset_ops": {"MapDataset": "map", "_DirectedInterleaveDataset": "directed_interleave"},
    "ops.map_op": {"_MapDataset": "map"},
    "ops.directed_interleave_op": {"_DirectedInterleaveDataset": "directed_interleave"},
    "experimental.ops.readers": {"CsvDatasetV2": "csv"},
    "experimental.ops.cardinality": {"_AssertCardinalityDataset": "assert_cardinality"},
    "experimental.ops.error_ops": {"_IgnoreErrorsDataset": "ignore_errors"},
    "experimental.ops.parsing_ops": {"_ParseExampleDataset": "parse_example"},
    "experimental.ops.shuffle_ops": {"_ShuffleAndRepeatDataset": "shuffle_and_repeat"},
    "experimental.ops.batching": {
        "_MapAndBatchDataset": "map_and_batch",
        "_DenseToRaggedDataset": "ragged_rows",
        "_DenseToSparseBatchDataset": "sparse_batch",
    },
}
OP_NAME_PREFIX = "millrace_call_"


@dataclass(eq=False)
class StageCall:
    op: str
    source: str = ""
    group: str = ""
    number: int = 0
    # By TensorFlow's names, those that were given.
    arguments: Json = field(default_factory=dict)
    global_seed: int | None = None
    # It had no seed, and got this one so that its order can be compared.
    lent_seed: int | None = None


def call_of(dataset: Any) -> StageCall | None:
    call: StageCall | None = vars(dataset).get("_millrace_call")
    return call


def given_arguments(function: Any, arguments: tuple[Any, ...], keywords: Json) -> Json:
    """Lists and arrays are copied, since the program may change them later."""
    signature = inspect.signature(function)
    given: Json = {}
    for name, value in signature.bind(*arguments, **keywords).arguments.items():
        parameter = signature.parameters[name]
        if parameter.kind is parameter.VAR_KEYWORD:
            given.update(value)
        elif value is not parameter.default:
            is_changeable = isinstance(value, (list, dict, np.ndarray)) and name != "tensors"
            given[name] = copy.copy(value) if is_changeable else value
    return given


class StageRecorder:
    """Sees the outermost calls of tf.data that are made outside any function."""

    def __init__(self, names_ops: bool) -> None:
        self.names_ops = names_ops
        self.numbers = itertools.count(1)
        # Its `call` is the one under way.
        self.thread = threading.local()
        self.chance: random.Random = random.SystemRandom()
        self.latest: Any = None

    def install(self, tensorflow: Any) -> None:
        def module(name: str) -> Any:
            return importlib.import_module("tensorflow.python." + name)

        datasets = module("data.ops.dataset_ops")
        for owner, name in itertools.product((datasets.DatasetV2, datasets.DatasetV1), METHODS):
            wrap(owner, name, self.hook_for(name))
        for path, classes in CLASSES.items():
            for name, op in classes.items():
                if importlib.util.find_spec("tensorflow.python.data." + path) and hasattr(module("data." + path), name):
                    wrap(getattr(module("data." + path), name), "__init__", self.hook_for(op, is_class=True))
        wrap(tensorflow.data.experimental, "make_csv_dataset", self.on_csv_table)
        wrap(module("framework.random_seed"), "get_seed", self.on_seed)
        if self.names_ops:
            usual = datasets.DatasetV2._metadata.fget
            datasets.DatasetV2._metadata = property(lambda dataset: self.op_metadata() or usual(dataset))

    def current(self) -> StageCall | None:
        return getattr(self.thread, "call", None) if tf.executing_eagerly() else None

    def op_metadata(self) -> Any:
        """A name by which a profile finds the call that an op belongs to."""
        call = self.current()
        return call and dataset_metadata_pb2.Metadata(name=f"{OP_NAME_PREFIX}{call.number}".encode())

    def hook_for(self, op: str, is_class: bool = False) -> Hook:
        return functools.partial(self.record, op, is_class)

    def record(self, op: str, is_class: bool, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if not tf.executing_eagerly() or self.current():
            return original(*arguments, **keywords)
        if op == "sample_from_datasets":
            # No one stage takes its weights from a dataset, so the stages that TensorFlow makes of it are taken.
            if isinstance(given_arguments(original, arguments, keywords).get("weights"), tf.data.Dataset):
                return original(*arguments, **keywords)
        call = self.thread.call = StageCall(op, *calling_place(), next(self.numbers))
        call.global_seed = eager_context.global_seed()
        try:
            result = original(*arguments, **keywords)
        finally:
            self.thread.call = None
        call.arguments = {**given_arguments(original, arguments, keywords), **call.arguments}
        dataset = call.arguments.pop("self") if is_class else result
        if op == "with_options":
            call.arguments["options"] = call.arguments["options"]._to_proto()
        if not any(
            dataset is given for given in tf.nest.flatten([call.arguments.get("self"), call.arguments.get("datasets")])
        ):
            dataset.__dict__["_millrace_call"] = call
        self.latest = dataset
        return result

    def on_csv_table(self, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
        given = given_arguments(original, arguments, keywords)
        # Its two shuffles would draw two seeds from the global one, which its one argument cannot say.
        if eager_context.global_seed() is not None and given.get("shuffle", True) and "shuffle_seed" not in given:
            return original(*arguments, **keywords)
        return self.record("make_csv_dataset", False, original, *arguments, **keywords)

    def on_seed(self, original: Any, /, op_seed: Any) -> Any:
        """A seed that is drawn from the global one depends on all the draws before it, so it is written out."""
        call, pair = self.current(), original(op_seed)
        if call is None or op_seed is not None:
            return pair
        if pair[0] is None:
            call.lent_seed = call.lent_seed or self.chance.randrange(1, 2**31 - 1)
            return original(call.lent_seed)
        call.arguments["seed"] = pair[1]
        return pair
