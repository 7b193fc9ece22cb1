"""Matching a table's headers to the model's column names."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

MAX_HEADER_ROW = 30
_UNIT_SUFFIX = re.compile(r"\s*(\([^()]*\)|\[[^\[\]]*\])$")


@dataclass(frozen=True)
class ColumnQuery:
    """The headers to look for, as the user's table spells them."""

    required: tuple[str, ...]  # empty where every column is read
    id_header: str | None
    observed: Collection[str] = ()  # the required headers that are not covariates

    @property
    def headers(self) -> tuple[str, ...]:
        return self.required if self.id_header is None else (*self.required, self.id_header)

    def find_indices(self, name: str, headers: Sequence[str]) -> list[int]:
        """Return the indices of the `headers` that match `name` under the strictest rule.

        A header that equals another queried name, with or without its unit, never matches `name`.
        """
        if exact := [index for index, header in enumerate(headers) if header.strip() == name]:
            return exact
        other_names = set(self.headers) - {name}
        candidates = [
            (index, header.strip())
            for index, header in enumerate(headers)
            if other_names.isdisjoint((header.strip(), _strip_unit(header)))
        ]
        rules: tuple[Callable[[str], bool], ...] = (
            lambda header: _strip_unit(header) == name,
            lambda header: normalize_header(header) == normalize_header(name),
            lambda header: normalize_header(_strip_unit(header)) == normalize_header(name),
        )
        for rule in rules:
            if matches := [index for index, header in candidates if rule(header)]:
                return matches
        return []

    def find_all_indices(self, names: Collection[str], headers: Sequence[str]) -> list[int]:
        return [index for name in names for index in self.find_indices(name, headers)]

    def count_matches(self, headers: Sequence[str]) -> int:
        """Return how many of the required columns `headers` names."""
        return sum(bool(self.find_indices(name, headers)) for name in self.required)


def normalize_header(header: str) -> str:
    return re.sub(r'[\s_"\ufeff\u200b]', "", header).casefold()


def _strip_unit(header: str) -> str:
    return _UNIT_SUFFIX.sub("", header.strip())
