"""The outputs of a simulator's finished calls, so that a resumed run repeats none of them."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from semcomm.errors import UserError


class CallRecord:
    """A table of outputs by the call's inputs and seed. Each is committed as it arrives."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        database.execute("PRAGMA synchronous = OFF")  # a kill still leaves every commit whole
        database.execute("CREATE TABLE IF NOT EXISTS calls (key BLOB PRIMARY KEY, outputs BLOB)")

    @staticmethod
    def _key(x: np.ndarray, seed: int) -> bytes:
        return hashlib.sha256(x.tobytes() + str(seed).encode()).digest()

    def outputs(self, x: np.ndarray, seed: int) -> np.ndarray | None:
        """(len(x), dy), if this call has finished."""
        query = "SELECT outputs FROM calls WHERE key = ?"
        found = self.database.execute(query, [self._key(x, seed)]).fetchone()
        return np.frombuffer(found[0]).reshape(len(x), -1) if found else None

    def add(self, x: np.ndarray, seed: int, y: np.ndarray) -> None:
        row = self._key(x, seed), y.astype(float).tobytes()
        self.database.execute("INSERT OR REPLACE INTO calls VALUES (?, ?)", row)


@contextmanager
def call_record(path: Path) -> Iterator[CallRecord]:
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            yield CallRecord(database)
    except sqlite3.OperationalError as error:  # such as a full disk
        raise UserError(f"cannot write {path}: {error}") from None
    except sqlite3.DatabaseError:
        raise UserError(f"{path} is damaged: delete it, and its calls are made again") from None
