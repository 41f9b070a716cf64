"""A table with a column for each type and for its array, and one value in each row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

from .scalar_values import near_miss
from .server import Server
from .typed_values import TypedValues, quoted

SESSION = "SET timezone = 'UTC'; SET client_min_messages = error;"


@dataclass(frozen=True)
class Candidate:
    id: int
    column: int  # From 0, after the id.
    type: str
    text: str
    is_near_miss: bool


def copy_field(text: str) -> str:
    return text.translate({ord("\\"): r"\\", ord("\t"): r"\t", ord("\n"): r"\n", ord("\r"): r"\r"})


class TypedTable:
    """Makes the table `name`, with the candidates that the server takes and arrays of them."""

    def __init__(self, server: Server, name: str, types: Sequence[TypedValues], chooser: Random, *,
                 random_values: int = 20, near_misses: int = 10) -> None:
        self.name = name
        self.types = [typed for typed in types if typed.since <= server.release.major]
        self.columns = [typed.name for typed in self.types]
        self.candidates: list[Candidate] = []
        for column, typed in enumerate(self.types):
            usual = typed.texts(chooser, random_values)
            short = [text for text in usual if len(text) < 60]
            misses = [near_miss(chooser, short) for _ in range(near_misses)]
            self.candidates += [
                Candidate(len(self.candidates) + at, column, typed.name, text, at >= len(usual))
                for at, text in enumerate(usual + misses)]
        self.valid = self._ask(server)
        for column, typed in enumerate(self.types):
            if not typed.name.endswith("[]"):
                self._add_arrays(column, typed)
        taken = [each for each in self.candidates if each.id in self.valid]
        server.sql(f"{SESSION} {self.definition(name)} COPY {name} FROM stdin;\n"
                   f"{self.copy_text(taken)}\\.\n")

    def definition(self, name: str) -> str:
        columns = "".join(f", c{at} {type_name}" for at, type_name in enumerate(self.columns))
        return f"CREATE TABLE {name} (id int{columns});"

    def copy_text(self, candidates: Iterable[Candidate]) -> str:
        null = "\t\\N"
        return "".join(f"{each.id}{null * each.column}\t{copy_field(each.text)}"
                       f"{null * (len(self.columns) - each.column - 1)}\n" for each in candidates)

    def differences(self, ours: str, theirs: str) -> list[tuple[str, str, str]]:
        """Type, our text and the server's, where two outputs in COPY's text format differ."""
        return [(name, mine[:300], its[:300])
                for our, their in zip(ours.split("\n"), theirs.split("\n"), strict=True)
                if our != their
                for name, mine, its in zip(["id", *self.columns], our.split("\t"),
                                           their.split("\t"), strict=True) if mine != its]

    def _ask(self, server: Server) -> set[int]:
        """A field of a row's text is read with its modifier, as COPY reads one."""
        rows = "".join(f"({each.id}{',' * each.column},{copy_field(quoted(each.text))}"
                       f"{',' * (len(self.columns) - each.column - 1)})\n"
                       for each in self.candidates)
        return set(map(int, server.sql(f"""{SESSION}
            CREATE TEMP TABLE candidates (spelling text);
            COPY candidates FROM stdin;\n{rows}\\.
            {self.definition('pg_temp.tried')}
            CREATE FUNCTION pg_temp.taken(spelling text) RETURNS int LANGUAGE plpgsql AS $$
                BEGIN RETURN (spelling::tried).id; EXCEPTION WHEN OTHERS THEN RETURN NULL; END $$;
            SELECT pg_temp.taken(spelling) FROM candidates""").split()))

    def _add_arrays(self, column: int, typed: TypedValues) -> None:
        """A list of the type's short values, and a square with nulls and odd bounds."""
        texts = [quoted(each.text) for each in self.candidates
                 if each.column == column and each.id in self.valid and not each.is_near_miss
                 and len(each.text) < 100][:12]
        assert texts, f"no value of {typed.name} is valid"
        square = "[-1:0][1:2]={{{{{1}{0}NULL}}{0}{{NULL{0}{2}}}}}"
        delimiter = ";" if typed.name == "box" else ":" if typed.name.startswith("geo") else ","
        for text in ("{" + delimiter.join(texts) + "}",
                     square.format(delimiter, texts[0], texts[-1])):
            self.valid.add(len(self.candidates))
            self.candidates.append(Candidate(len(self.candidates), len(self.columns),
                                             typed.name + "[]", text, False))
        self.columns.append(typed.name + "[]")
