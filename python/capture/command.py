"""The command: runs the user's program, and writes what it has captured."""

from __future__ import annotations

import argparse
import base64
import json
import os
import random
import re
import shutil
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from .document import DocumentBuilder, upstream_of
from .graph_text import watch_seed_generators
from .hooks import ImportWatcher
from .overlay import lay_over, pin_draws
from .program_run import end_process, run_program
from .proof import read_for_proof
from .sampling import profile_text, take_samples, write_samples
from .stage_calls import StageRecorder
from .training import CaptureError, Training, TrainingWatcher


def checksum_line(content: bytes) -> bytes:
    """With the masked CRC-32C by which Millrace knows that nobody has edited a document."""
    table = list(range(256))
    for _ in range(8):
        table = [entry >> 1 ^ 0x82F63B78 * (entry & 1) for entry in table]
    crc = 0xFFFFFFFF
    for byte in content:
        crc = crc >> 8 ^ table[(crc ^ byte) & 255]
    crc ^= 0xFFFFFFFF
    masked = ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
    return b"# Millrace replaces this file only while it has the checksum %08x.\n" % masked


def require_replaceable(path: Path, is_document: bool) -> None:
    if not path.parent.is_dir():
        raise CaptureError(f"the folder {path.parent} does not exist")
    if path.suffix in (".py", ".ipynb") or path.is_dir():
        raise CaptureError(f"{path} is a folder or would be taken for a program")
    if path.exists():
        old, size = path.read_bytes(), len(checksum_line(b""))
        is_ours = old[-size:] == checksum_line(old[:-size]) if is_document else old.startswith(b"MILLRACE ")
        if not is_ours or not path.stat().st_mode & 0o222:
            raise CaptureError(
                f"{path} is read-only, has been edited, or is another kind of file; pass --force to replace it"
            )


def write_whole(path: Path, write: Callable[[Any], Any]) -> None:
    """A failure leaves any old file as it was."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            write(file)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def describe(training: Training, builder: DocumentBuilder) -> list[str]:
    figures = training.figures
    counts = [
        f"{figures[key]} {words}"
        for key, words in (("epochs", "epochs"), ("steps_per_epoch", "steps each"))
        if figures.get(key, 0) > 1
    ]
    listed = ", ".join(f"{name} ({stage.call.source})" for name, stage in builder.outputs.items())
    lines = [f"Captured {listed}, in {len(builder.stages)} stages{''.join(', ' + each for each in counts)}."]
    if "step_ms" in figures:
        share = figures["wait_ms"] / max(figures["wait_ms"] + figures["step_ms"], 1e-9)
        lines.append(
            f"Over {figures['measured_steps']} real steps, a step took {figures['step_ms']:.1f} ms, and the model "
            f"waited {figures['wait_ms']:.1f} ms for each: {share:.0%} of the time."
        )
    return lines + training.notes + list(builder.definitions.notes.values())


class Capture:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.directory = os.getcwd()

    def finish(self, find_training: Callable[[], Training]) -> NoReturn:
        """On a new thread, which is outside any graph or strategy that the program is in."""

        def work() -> None:
            try:
                with tempfile.TemporaryDirectory(prefix="millrace-", dir=self.options.results) as scratch:
                    self.write(find_training(), scratch)
            except BaseException as error:
                fail_with(error)
            end_process(0)

        threading.Thread(target=work).start()
        while True:
            try:
                threading.Event().wait()
            except KeyboardInterrupt as error:
                fail_with(error)

    def write(self, training: Training, scratch: str) -> None:
        options, output = self.options, self.options.output
        arrays = output.with_suffix(".arrays")
        builder = DocumentBuilder(training, os.path.relpath(arrays))
        if options.dataset and options.dataset not in builder.outputs:
            raise CaptureError(
                f"the program has no dataset {options.dataset}; its datasets are: {', '.join(builder.outputs)}"
            )
        sources = [each["source"] for stage in builder.stages for each in stage.arguments]
        is_remote = re.search(r"[\"']\w+://", " ".join([*sources, *builder.definitions.statements.values()]))
        samples = {} if is_remote or options.no_samples else take_samples(builder, bool(options.results), scratch)
        directory = os.path.relpath(self.directory)
        command = {"words": [sys.executable, *options.command], "directory": "" if directory == "." else directory}

        def document_in(folder: Path) -> bytes:
            return builder.text(os.path.relpath(os.getcwd(), folder), command).encode(errors="backslashreplace")

        document = document_in(output.parent)
        if options.profile:
            name = options.dataset or next(iter(builder.outputs))
            step = training.figures.get("step_ms", 0) if options.step_ms is None else options.step_ms
            kept = {"document": base64.b64encode(document_in(options.profile.parent)).decode()}
            profile = profile_text(builder, name, options.seconds, step, options.epochs, kept).encode()
            write_whole(options.profile, lambda file: file.write(profile))
        for name, write in builder.definitions.files.items():
            write_whole(arrays / name, write)
        findings = describe(training, builder)
        failures = [
            f"In TensorFlow, “{stage.name}” fails: {each.error}" for stage, each in samples.items() if each.error
        ]
        findings += failures[:1]
        findings += ["No element was read, because the data is remote."] * bool(is_remote)
        beside = f" and the folder {arrays.name} beside it, which belongs with it," if builder.definitions.files else ""
        findings.append(
            f"{output.name}{beside} can hold your code and your data, such as file names, labels and vocabularies."
        )
        if options.results:
            seeds = {stage.id: stage.call.lent_seed for stage in builder.stages if stage.call.lent_seed}
            results: dict[str, Any] = {
                "findings": findings,
                "seeds": seeds,
                "samples": write_samples(samples, options.results),
            }
            if options.proof:
                if is_remote:
                    raise CaptureError("the data is remote, and Millrace opens no connection")
                results["proof"] = {
                    name: read_for_proof(
                        training.outputs[name], any(each.draws for each in upstream_of(last)), options.epochs, scratch
                    )
                    for name, last in builder.outputs.items()
                }
            (options.results / "capture.millrace").write_bytes(document)
            (options.results / "results.json").write_bytes(
                json.dumps(results, ensure_ascii=False).encode(errors="replace")
            )
        else:
            write_whole(output, lambda file: file.write(document + checksum_line(document)))
            print(
                *findings,
                f"To compare its elements with TensorFlow's, run: millrace-cli verify {output.name}",
                sep="\n",
                file=sys.__stdout__,
            )


def fail_with(error: BaseException) -> NoReturn:
    if isinstance(error, CaptureError):
        print(f"millrace_capture: {error}", file=sys.__stderr__)
    elif isinstance(error, KeyboardInterrupt):
        print("millrace_capture: stopped; nothing was written", file=sys.__stderr__)
    elif isinstance(error, SystemExit):
        if not isinstance(error.code, int):
            print(error.code, file=sys.__stderr__)
        end_process(error.code if isinstance(error.code, int) else 1)
    else:
        frames = error.__traceback__
        while (
            frames
            and frames.tb_next
            and frames.tb_frame.f_code.co_filename == __file__
            and threading.current_thread() is threading.main_thread()
        ):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames, file=sys.__stderr__)
    end_process(130 if isinstance(error, KeyboardInterrupt) else 1)


def parse_options() -> argparse.Namespace:
    def absolute(text: str) -> Path:
        return Path(os.path.realpath(text))

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", type=absolute, required=True, help="the document to write")
    parser.add_argument("--profile", type=absolute, help="also profile the training data, and save that here")
    parser.add_argument("--steps", type=int, default=0, help="let this many real steps run, and time them")
    parser.add_argument("--dataset", help="the dataset to profile, if not the one that is trained on")
    parser.add_argument(
        "--seconds", type=float, help="end the profile after this long; else after one pass or a minute"
    )
    parser.add_argument("--epochs", type=int, default=1, help="the passes that the profile makes")
    parser.add_argument("--step-ms", type=float, help="the training step that the profile simulates")
    parser.add_argument("--force", action="store_true", help="replace a file that would otherwise be spared")
    # Millrace itself takes the document, with elements to compare, from this folder.
    parser.add_argument("--results", type=absolute, help=argparse.SUPPRESS)
    parser.add_argument("--no-samples", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--overlay", nargs=2, action="append", help=argparse.SUPPRESS)
    parser.add_argument("--pinned", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--proof", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("command", nargs="+", help="after --, a script, -m MODULE or a notebook, with its flags")
    words = sys.argv[1:]
    words = words[1:] if words[:1] == ["capture"] else words
    # Only the first -- is ours.
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split] + ["program"] * (split + 1 < len(words)))
    options.command = words[split + 1 :] or options.command
    options.own_words = words[:split]
    if options.steps < 0 or options.command == ["-m"]:
        parser.error("--steps must not be negative, and -m needs a module")
    return options


def start_in_named_python(options: argparse.Namespace) -> None:
    """For a command that begins with an interpreter."""
    words = options.command
    if words[0] == "-m" or words[0].endswith((".py", ".ipynb")) or not shutil.which(words[0]):
        return
    start = next((index for index, word in enumerate(words) if word == "-m" or word.endswith((".py", ".ipynb"))), 1)
    if os.path.basename(words[0]).startswith("python") or start > 1:
        os.execvp(words[0], [*words[:start], __file__, *options.own_words, "--", *words[start:]])


def main() -> NoReturn:
    options = parse_options()
    capture = Capture(options)
    recorder = StageRecorder(names_ops=bool(options.profile))
    watcher = TrainingWatcher(recorder, options.steps, capture.finish)

    def on_tensorflow(tensorflow: Any) -> None:
        recorder.install(tensorflow)
        watcher.watch_tensorflow(tensorflow)

    try:
        start_in_named_python(options)
        for path, is_document in ((options.output, True), (options.profile, False)):
            if path and not (options.force or options.results):
                require_replaceable(path, is_document)
        ImportWatcher(
            {
                "tensorflow": on_tensorflow,
                r"numpy\.random": pin_draws if options.pinned else lambda _: None,
                r"keras\.src\.random\.seed_generator": watch_seed_generators,
                r"(tf_)?keras\..*(\.trainer|engine\.training)": watcher.watch_models,
                r"(tf_)?keras\..*\.(base_)?optimizer(_v2)?": watcher.watch_optimizers,
            }
        )
        if options.overlay:
            lay_over(options.overlay)
        if options.pinned:
            random.seed(1)
            recorder.chance = random.Random(1)
        run_program(options.command)
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            fail_with(error)
    watcher.end()


if __name__ == "__main__":
    main()
