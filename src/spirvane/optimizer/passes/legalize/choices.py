"""Give each instruction that has a token the resource that the token stands for.

    OpImageFetch %token    =>    switch (tag) { case 0: OpImageFetch (OpLoad %day); default: ... %night ... }

With one possible origin there is no switch. A branch would spoil derivatives where the pixels of a quad choose
differently, so an instruction that takes them runs for each of a few fixed resources, and one result is selected.
"""

from __future__ import annotations

from functools import partial
from itertools import product
from typing import Final, final

from spirvane.edit.builder import Builder
from spirvane.edit.cloning import clone
from spirvane.edit.debug import erase_all
from spirvane.edit.non_uniform import mark_non_uniform
from spirvane.grammar import op
from spirvane.ir.code import NO_ID, Instruction
from spirvane.optimizer.legality import refuse
from spirvane.optimizer.passes.legalize.cases import TAKE_DERIVATIVES, Runs, branch_among, select_among
from spirvane.optimizer.passes.legalize.descriptors import NEVER_ASSIGNED, repeat, steps_to
from spirvane.optimizer.passes.legalize.token_flow import MOST_CHOICES, possible_tags
from spirvane.optimizer.passes.legalize.tokens import Origin, Tokens

_MOST_RUN_TOGETHER: Final = 8


@final
class Choice:
    """An instruction that takes resources, with its steps from their tokens."""

    def __init__(self, tokens: Tokens, taker: Instruction) -> None:
        module = tokens.module
        self.taker = taker
        self._module = module
        self._tokens = tokens
        steps = steps_to(module, taker, taker.ids(), lambda step: step in tokens.steps)
        self._steps = [*[module.definition(step) for step in steps], taker]
        # Promoting variables may replace the tokens, so it is their places that are noted.
        self._places = [
            (step, index)
            for step in self._steps
            for index, word in enumerate(step.operands)
            if step.is_id(index) and tokens.is_token(word)
        ]

    def values(self) -> list[int]:
        """The tokens."""
        return [step.operands[index] for step, index in self._places]

    def make(self, tags: dict[int, list[int]]) -> None:
        module, taker = self._module, self.taker
        values = list(dict.fromkeys(self.values()))
        count = 1
        for value in values:
            count *= len(tags[value])
        if count == 0:
            raise refuse(module, taker, NEVER_ASSIGNED)
        if count > MOST_CHOICES:
            advice = "index one array of descriptors instead"
            raise refuse(module, taker, f"a choice among more than {MOST_CHOICES} resources", advice)
        cases = [
            {value: self._tokens.origins[tag] for value, tag in zip(values, chosen, strict=True)}
            for chosen in product(*[tags[value] for value in values])
        ]
        is_fixed = not any(origin.indices for case in cases for origin in case.values())
        is_together = count == 1 or (taker.opcode in TAKE_DERIVATIVES and is_fixed and count <= _MOST_RUN_TOGETHER)
        selector, literals = self._selector(Builder.before(module, taker), cases)
        runs: Runs = {literal: partial(self._run, case=case) for literal, case in zip(literals, cases, strict=True)}
        (select_among if is_together else branch_among)(module, taker, selector, runs)

    def _run(self, builder: Builder, case: dict[int, Origin]) -> int:
        """Returns the result, if there is one."""
        resources = {token: self._reach(builder, token, origin) for token, origin in case.items()}
        renamed: dict[int, int] = {}
        for step in self._steps:
            copy = clone(step, {})
            for user, index in self._places:  # Not by renaming: a constant may be both a token and a number.
                if user is step:
                    copy.operands[index] = resources[step.operands[index]]
            last = repeat(builder, copy, renamed)
        return last.result_id

    def _reach(self, builder: Builder, token: int, origin: Origin) -> int:
        module = self._module
        if origin.owner not in (None, builder.block.function):
            raise refuse(module, self.taker, "a pointer to a variable of another function")
        renamed = {
            index: builder.index_as(builder.extract(token, [lane]), of_type)
            for lane, (index, of_type) in enumerate(origin.indices.items(), 1)
        }
        is_non_uniform = module.type_of(origin.root) in self._tokens.non_uniform
        for step in origin.steps:
            made = repeat(builder, step, renamed)
            if is_non_uniform and origin.indices:
                mark_non_uniform(module, made)
        return renamed.get(origin.root, origin.root)

    def _selector(self, builder: Builder, cases: list[dict[int, Origin]]) -> tuple[int, list[int]]:
        """One number for the tags of all tokens, and what it is in each case."""
        constants, number, radix = self._module.constants, self._tokens.type.scalar, len(self._tokens.origins)
        selector, literals = NO_ID, [0] * len(cases)
        for token in cases[0]:
            if any(case[token] is not cases[0][token] for case in cases):
                tag = builder.extract(token, [0] if self._tokens.type.is_vector else [])
                if selector:
                    scaled = builder.value(op.I_MUL, number, [selector, constants.uint(radix)])
                    tag = builder.value(op.I_ADD, number, [scaled, tag])
                selector = tag
                literals = [literal * radix + case[token].tag for literal, case in zip(literals, cases, strict=True)]
        if max(literals) >> number.width:  # As with a call that has many arguments.
            raise refuse(self._module, self.taker, "an instruction that chooses too many resources at once")
        return selector, literals


def make_choices(tokens: Tokens, choices: list[Choice]) -> None:
    module = tokens.module
    values = [value for choice in choices for value in choice.values()]
    tags = dict(zip(values, possible_tags(module, values), strict=True))
    for choice in reversed(choices):  # Last first, so that cutting a block moves no instruction twice.
        choice.make(tags)
    erase_all(module, list(tokens.steps))
