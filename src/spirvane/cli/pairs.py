"""What the commands that compare two modules' behaviour share: reading both, and saving the inputs that part them."""

import argparse
import sys

from spirvane.cli.given import difference_path
from spirvane.cli.outputs import Output, claim, names_folder
from spirvane.files import write_file
from spirvane.formats.source import read_source
from spirvane.interpreter.loading import load_runnable
from spirvane.workload.inputs import Inputs, inputs_json


class Pair:
    def __init__(self, options: argparse.Namespace) -> None:
        self.first, self.second = read_source(options.first), read_source(options.second)
        self.report = sys.stderr if options.output == "-" else sys.stdout
        self._output: str = options.output or ""
        self._is_named = bool(self._output) and not names_folder(self._output)
        if self._is_named:
            claim([Output(self._output, "the inputs that show a difference")])
        with self.second:
            load_runnable(self.second.binary).release()  # So that its faults get its own name and lines.

    def save_difference(self, inputs: Inputs) -> None:
        text = inputs_json(inputs)
        path = self._output if self._is_named else difference_path(self._output, text)
        write_file(path, text)
        print(f"to see it again, run each module with --inputs {path}", file=self.report)
