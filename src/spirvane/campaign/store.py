"""A campaign's SQLite file. Each result is one transaction, so a kill at any moment leaves it whole."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from spirvane.campaign.records import (
    KINDS,
    PASSED,
    WRONG_RESULT,
    Case,
    Finding,
    Group,
    Outcome,
    Recipe,
    Reduction,
    Settings,
    Subject,
)
from spirvane.documents import parse_json
from spirvane.errors import SpirvError
from spirvane.files import confined

FILE_NAME = "campaign.sqlite"
VERSION = 2
_LOCK_NAME = "campaign.lock"

# Shader n's original is variant -1 - n.
_SCHEMA = """
CREATE TABLE campaign (settings TEXT, suite TEXT, seconds REAL);
CREATE TABLE shaders (
    number INTEGER PRIMARY KEY, name TEXT, binary BLOB, inputs TEXT, target_env TEXT, set_aside TEXT);
CREATE TABLE runs (
    variant INTEGER, target TEXT, shader INTEGER, kind TEXT, signature TEXT, seconds REAL,
    PRIMARY KEY (variant, target));
CREATE TABLE cases (
    variant INTEGER, target TEXT, log TEXT, results TEXT, binary BLOB, transformations TEXT, length INTEGER,
    may_round INTEGER, PRIMARY KEY (variant, target));
"""
# `written` has the digest of each file as it was last written, and `witnesses` the inputs that the prover found.
# Shrinking changes a run's kind and signature, so the first of each, which decide what is shrunk, are kept too.
_TO_VERSION_2 = f"""
CREATE TABLE IF NOT EXISTS written (name TEXT PRIMARY KEY, digest TEXT);
CREATE TABLE IF NOT EXISTS witnesses (variant INTEGER, target TEXT, inputs TEXT, PRIMARY KEY (variant, target));
ALTER TABLE runs ADD first_kind TEXT;
ALTER TABLE runs ADD first_signature TEXT;
ALTER TABLE runs ADD passes TEXT DEFAULT '[]';
ALTER TABLE runs ADD subgroup_size INTEGER DEFAULT 0;
ALTER TABLE runs ADD wanted_length INTEGER;
ALTER TABLE runs ADD favored TEXT DEFAULT '[]';
UPDATE runs SET first_kind = kind, first_signature = CASE kind WHEN '{WRONG_RESULT}' THEN '' ELSE signature END;
ALTER TABLE cases ADD reduced BLOB;
ALTER TABLE cases ADD reduced_passes TEXT DEFAULT '[]';
"""
_STEPS = (_SCHEMA, _TO_VERSION_2)  # Each leads to the next version.


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    path = confined(folder / FILE_NAME, folder)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with _locked(folder), closing(sqlite3.connect(path)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise SpirvError(f"{path} has version {version}, but this spirvane reads up to {VERSION}")
            for reached, step in enumerate(_STEPS[version:], version + 1):
                connection.executescript(f"BEGIN; {step} PRAGMA user_version = {reached}; COMMIT;")
            yield Store(connection)
    except sqlite3.Error as error:
        raise SpirvError(f"cannot use {path}: {error}") from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """By an empty database, so that the store stays open to readers. The system lifts the lock if we are killed."""
    with closing(sqlite3.connect(confined(folder / _LOCK_NAME, folder), timeout=0.2)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise SpirvError(f"{folder} is in use by another hunt; wait for it, or give another --out") from None
        yield


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._query = connection.execute
        self._start: float = time.monotonic() - self._query("SELECT total(seconds) FROM campaign").fetchone()[0]

    @property
    def seconds(self) -> float:
        """The time spent, over all starts of the campaign."""
        return time.monotonic() - self._start

    def begin(self, settings: Settings, suite: str, subjects: Iterable[Subject]) -> None:
        """`suite` is a digest of the shaders' files, or "" for the built-in ones."""
        with self._connection:
            self._query("INSERT INTO campaign VALUES (?, ?, 0)", (json.dumps(asdict(settings)), suite))
            rows = [(number, *astuple(subject)) for number, subject in enumerate(subjects)]
            self._connection.executemany("INSERT INTO shaders VALUES (?, ?, ?, ?, ?, ?)", rows)

    def beginning(self) -> tuple[Settings, str] | None:
        row = self._query("SELECT settings, suite FROM campaign").fetchone()
        return None if row is None else (Settings.from_json(parse_json(str(row[0]))), row[1])

    def subjects(self) -> list[Subject]:
        return [Subject(*row[1:]) for row in self._query("SELECT * FROM shaders ORDER BY number")]

    def add_runs(self, runs: Iterable[tuple[int, Recipe, list[Outcome]]]) -> None:
        """Each is a variant's number and recipe, and its outcomes."""
        with self._connection:
            for variant, recipe, outcomes in runs:
                for outcome in outcomes:
                    self._add_run(variant, recipe, outcome)
            self._query("UPDATE campaign SET seconds = ?", (self.seconds,))

    def _add_run(self, variant: int, recipe: Recipe, outcome: Outcome) -> None:
        key, verdict = (variant, outcome.target), (outcome.kind, outcome.signature)
        row = (*key, recipe.shader, *verdict, self.seconds, *verdict, json.dumps(outcome.passes))
        rest = (outcome.subgroup_size, recipe.length, json.dumps(recipe.favored))
        self._query("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, *rest))
        if outcome.inputs:
            self._query("INSERT OR IGNORE INTO witnesses VALUES (?, ?, ?)", (*key, outcome.inputs))

    def add_case(self, variant: int, case: Case) -> None:
        key, outcome = (variant, case.outcome.target), case.outcome
        with self._connection:
            reduced, passes = case.reduction or (None, ())
            row = (*key, outcome.log, outcome.results, case.binary, case.transformations, case.length, case.may_round)
            rest = (reduced, json.dumps(passes))
            self._query("INSERT OR IGNORE INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*row, *rest))
            self._query("INSERT OR REPLACE INTO witnesses VALUES (?, ?, ?)", (*key, outcome.inputs))
            verdict = (outcome.kind, outcome.signature)
            self._query("UPDATE runs SET kind = ?, signature = ? WHERE variant = ? AND target = ?", (*verdict, *key))
            self._query("UPDATE campaign SET seconds = ?", (self.seconds,))

    def written(self) -> dict[str, str]:
        return dict(self._query("SELECT name, digest FROM written"))

    def note_written(self, digests: dict[str, str]) -> None:
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO written VALUES (?, ?)", digests.items())

    def outcomes(self, variant: int) -> list[Outcome]:
        """As they were before any shrinking, and without their logs. Empty if the variant has not been tried."""
        rows = self._query(
            """
            SELECT target, first_kind, first_signature, '', '', coalesce(inputs, ''), passes, subgroup_size
            FROM runs LEFT JOIN witnesses USING (variant, target) WHERE variant = ? ORDER BY target
            """,
            (variant,),
        )
        return [_outcome(row) for row in rows]

    def recipe(self, variant: int) -> Recipe:
        """Of a variant that has been tried."""
        row = self._query("SELECT shader, wanted_length, favored FROM runs WHERE variant = ?", (variant,)).fetchone()
        return Recipe(row[0], row[1], _words(row[2]))

    def failures(self, variant: int) -> list[tuple[Group, int, str | None]]:
        """Each with its shader, and with its transformations if it has been shrunk."""
        rows = self._query(
            f"""
            SELECT target, kind, signature, shader, transformations FROM runs LEFT JOIN cases USING (variant, target)
            WHERE variant = ? AND kind IN {KINDS} ORDER BY target
            """,
            (variant,),
        )
        return [(row[:3], row[3], row[4]) for row in rows]

    def has_case(self, variant: int, target: str) -> bool:
        return bool(self._query("SELECT 1 FROM cases WHERE variant = ? AND target = ?", (variant, target)).fetchone())

    def variant_count(self) -> int:
        return int(self._query("SELECT count(DISTINCT variant) FROM runs WHERE variant >= 0").fetchone()[0])

    def last_variant(self) -> int:
        return int(self._query("SELECT coalesce(max(variant), -1) FROM runs").fetchone()[0])

    def first_untried(self) -> int:
        query = """
            WITH tried AS (SELECT -1 AS number UNION ALL SELECT variant FROM runs WHERE variant >= 0)
            SELECT min(number) + 1 FROM tried WHERE NOT EXISTS (SELECT 1 FROM runs WHERE variant = number + 1)
            """
        return int(self._query(query).fetchone()[0])

    def failed_variants(self) -> set[int]:
        """Before any shrinking."""
        return {variant for (variant,) in self._query(f"SELECT variant FROM runs WHERE first_kind IN {KINDS}")}

    def tally(self) -> dict[str, dict[str, int]]:
        """For each target, how many variants had each outcome."""
        return self._count("kind", "variant >= 0")

    def verdicts(self) -> dict[str, dict[str, int]]:
        """For each target, how many of the variants that passed had each of the prover's verdicts."""
        return self._count("signature", f"variant >= 0 AND kind = '{PASSED}' AND signature != ''")

    def _count(self, column: str, condition: str) -> dict[str, dict[str, int]]:
        counts: dict[str, dict[str, int]] = {}
        for target, value, count in self._query(
            f"SELECT target, {column}, count(*) FROM runs WHERE {condition} GROUP BY 1, 2"
        ):
            counts.setdefault(target, {})[value] = count
        return counts

    def unused(self) -> list[tuple[str, str, str]]:
        """Each shader that has no variants on a target, or with "" on any, and the reason."""
        return self._query(
            f"""
            SELECT name, '', set_aside FROM shaders WHERE set_aside != ''
            UNION ALL SELECT name, target, kind || ': ' || signature FROM runs JOIN shaders ON shader = number
            WHERE variant < 0 AND kind != '{PASSED}' ORDER BY 1, 2
            """
        ).fetchall()

    def findings(self) -> list[Finding]:
        """Their order, like the choice of each group's case, does not depend on which worker was quicker."""
        subjects = self.subjects()
        rows = self._query(
            f"""
            WITH groups AS (
                SELECT target, kind, signature, count(*) AS size, min(seconds) AS first_seconds
                FROM runs WHERE kind IN {KINDS} GROUP BY 1, 2, 3
            ), ranked AS (
                SELECT *, row_number() OVER (PARTITION BY target, kind, signature ORDER BY length, variant) AS place
                FROM runs JOIN cases USING (variant, target) LEFT JOIN witnesses USING (variant, target)
            )
            SELECT target, kind, signature, log, results, coalesce(inputs, ''), passes, subgroup_size, binary,
                transformations, length, may_round, reduced, reduced_passes, shader, variant, size, first_seconds
            FROM groups JOIN ranked USING (target, kind, signature) WHERE place = 1 ORDER BY 1, 2, size DESC, 3
            """
        )
        return [Finding(_case(row), subjects[row[14]], *row[15:]) for row in rows]


def _words(text: str) -> tuple[str, ...]:
    return tuple(parse_json(text))


def _outcome(row: Sequence[Any]) -> Outcome:
    target, kind, signature, log, results, inputs, passes, subgroup_size = row
    return Outcome(target, kind, signature, log, results, inputs, _words(passes), subgroup_size)


def _case(row: Sequence[Any]) -> Case:
    binary, transformations, length, may_round, reduced, passes = row[8:14]
    reduction = Reduction(reduced, _words(passes)) if reduced else None
    return Case(_outcome(row[:8]), binary, transformations, length, bool(may_round), reduction)
