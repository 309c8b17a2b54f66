"""Turn a user's flags into steps and settings, so that a wrong flag is refused before any work is done."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final, final

from spirvane.errors import UsageError
from spirvane.files import decode_text, read_file
from spirvane.optimizer.options import positive_number, whole_number
from spirvane.optimizer.recipes import RECIPES, Recipe
from spirvane.optimizer.steps import PassStep, Step, UserPass, UserStep, parse_value
from spirvane.optimizer.table import PASS_OF_FLAG
from spirvane.validator import options as validator_options

CONFIG_FLAG: Final = "-Oconfig"
PROVE: Final = "prove"  # The value that --verify may have.

# Each is also a keyword of `optimize`, with underscores.
SWITCHES: Final = {
    "--fast-math": "Regroup float arithmetic, and assume that it meets no NaN, infinity or signed zero",
    "--preserve-bindings": "Keep unused variables that have a descriptor set or binding",
    "--preserve-interface": "Keep unused variables in the interfaces of entry points",
    "--preserve-spec-constants": "Keep unused specialization constants",
    "--skip-validation": "Check only the ids and control flow of the input, which must be valid all the same",
    "--validate-after-all": "Validate after each pass, and name the pass that broke the module",
    "--print-all": "Print the module to standard error before each pass and after the last",
    "--time-report": "Print the CPU time of each pass to standard error",
    "--verify": "Run the input and the result on random inputs, and name the first pass that changed behaviour",
}
VALIDATOR_SWITCHES: Final = ["--" + name.replace("_", "-") for name in validator_options.SWITCHES]


@final
class Plan:
    def __init__(self, passes: Iterable[str | UserPass]) -> None:
        self.items: list[Step | Recipe] = []
        self.settings: dict[str, Any] = {}
        self.has_user_passes = False
        self._add_all(list(passes), "")

    def _add_all(self, words: list[str | UserPass], config: str) -> None:
        words.reverse()
        while words:
            word = words.pop()
            if not isinstance(word, str):
                self.items.append(UserStep(word))
                self.has_user_passes = True
            elif takes_next_word(word) and words and isinstance(words[-1], str):
                self._add_flag(f"{word}={words.pop()}", config)
            else:
                self._add_flag(word, config)

    def _add_flag(self, word: str, config: str) -> None:
        flag, _, text = word.partition("=")
        if word in RECIPES:
            self.items.append(RECIPES[word])
            if word == "--legalize-hlsl":  # Its input is not legal yet.
                self.settings |= {"before_hlsl_legalization": True, validator_options.WILL_BE_LEGALIZED: True}
        elif word in SWITCHES or word in VALIDATOR_SWITCHES:
            self.settings[word.removeprefix("--").replace("-", "_")] = True
        elif flag == "--target-env":
            self.settings["target_env"] = text
        elif flag == "--verify":
            self.settings["verify"] = text
        elif flag == "--proof-timeout":
            self.settings["proof_timeout"] = parse_value(flag, float, text)
        elif flag == "--max-id-bound":
            self.settings["max_id_bound"] = parse_value(flag, whole_number, text)
        elif flag == "--loop-peeling-threshold":
            self.settings["loop_peeling_threshold"] = parse_value(flag, positive_number, text)
        elif flag != CONFIG_FLAG:
            self.items.append(_make_step(word))
        elif config or not text:
            raise UsageError(f"{config} must not use {flag} itself" if config else f"write {flag}=FILE")
        else:
            self._add_all(_read_config(text), text)


def takes_next_word(flag: str) -> bool:
    row = PASS_OF_FLAG.get(flag)
    if row is None:
        return flag in ("--target-env", "--max-id-bound", "--loop-peeling-threshold", "--proof-timeout")
    return row.value is not None and row.value.default is None


def _make_step(word: str) -> Step:
    flag, equals, text = word.partition("=")
    row = PASS_OF_FLAG.get(flag)
    if row is None:
        raise UsageError(_explain_unknown(flag))
    return PassStep(row, text if equals else None, flag)


def _explain_unknown(flag: str) -> str:
    from difflib import get_close_matches

    guesses = get_close_matches(flag, [*RECIPES, *SWITCHES, *VALIDATOR_SWITCHES, *PASS_OF_FLAG], 1, 0.85)
    advice = f"did you mean {guesses[0]}?" if guesses else "`spirvane opt --help` lists those that it has"
    return f"the optimizer has no flag {flag}; {advice}"


def _read_config(path: str) -> list[str | UserPass]:
    """Flags are set apart by white space, may be quoted, and # starts a comment."""
    import shlex

    try:
        return [*shlex.split("\n".join(decode_text(read_file(path)).splitlines()), comments=True)]
    except ValueError as error:
        raise UsageError(f"{path}: {str(error).lower()}") from None
