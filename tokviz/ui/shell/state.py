"""The types of the app's fields. No other file touches `st.session_state`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Generic, TypeVar

import streamlit as st

from tokviz.core.adding import FLAGS
from tokviz.inputs.token_lists import TokenRecord
from tokviz.inputs.uploads import Upload

T = TypeVar("T")


def texts_and_numbers() -> dict[str, str]:
    """Every value of this visit that a box could show, by its key."""
    items = st.session_state.to_dict().items()
    return {str(key): str(value) for key, value in items if type(value) in (str, int)}


class Field(Generic[T]):
    """One value of a visit. Replace a value, and never change it in place: defaults are shared.

    `pages` are those whose share links carry it. Links outlive releases, so the key of such a
    field never changes. The tab keeps those for a reload, and any other that `is_kept`.
    """

    def __init__(
        self, key: str, default: T, pages: Collection[str] = (), *, is_kept: bool = False
    ) -> None:
        self.key, self.default, self.pages = key, default, pages
        self.is_kept = is_kept or bool(pages)

    @property
    def is_set(self) -> bool:
        return st.session_state.get(self.key) is not None

    def get(self) -> T:
        value: T | None = st.session_state.get(self.key)
        return self.default if value is None else value

    def set(self, value: T) -> None:
        st.session_state[self.key] = value

    def set_if_different(self, value: T) -> None:
        if not self.is_set or self.get() != value:
            self.set(value)

    def clear(self) -> None:
        st.session_state.pop(self.key, None)

    def pop(self) -> T:
        value = self.get()
        self.clear()
        return value

    def for_widget(self) -> str:
        """The key for the widget that edits this field, which then opens on the field's value."""
        if not self.is_set:
            self.set(self.default)
        return self.key

    def companion(self, name: str) -> "Field[Any]":
        """A field in which a widget keeps something about this one, such as its last error."""
        return Field(f"{self.key}_{name}", None)

    def of(self, file: Upload) -> "Field[T]":
        """This choice for one file, so that the next file does not inherit it."""
        return Field(f"{self.key}_{file.digest[:16]}_{file.name}", self.default)

    def accepts(self, value: object) -> bool:
        """Whether a value from a link has the right type."""
        return type(value) is type(self.default)


class Choice(Field[str]):
    """One of a few options. Code and links use an option's name, and only widgets its label."""

    def __init__(self, key: str, labels: Mapping[str, str], pages: Collection[str] = ()) -> None:
        super().__init__(key, next(iter(labels)), pages)
        self.labels = labels
        self._names = {label: name for name, label in labels.items()}

    @property
    def is_set(self) -> bool:
        return st.session_state.get(self.key) in self._names

    def get(self) -> str:
        return self._names.get(super().get(), self.default)

    def set(self, value: str) -> None:
        super().set(self.labels.get(value, self.labels[self.default]))


class Texts(Field[list[str]]):
    def __init__(
        self,
        key: str,
        sizes: Collection[int] = range(100),
        pages: Collection[str] = (),
        *,
        is_kept: bool = False,
    ) -> None:
        super().__init__(key, [], pages, is_kept=is_kept)
        self._sizes = sizes

    def accepts(self, value: object) -> bool:
        return (
            isinstance(value, list)
            and len(value) in self._sizes
            and all(isinstance(item, str) for item in value)
        )


class Numbers(Field[list[int]]):
    def accepts(self, value: object) -> bool:
        return isinstance(value, list) and all(type(item) is int for item in value)


class Snapshots(Field[list[dict[str, Any]]]):
    """Earlier values of some of `fields`, by their keys."""

    def __init__(self, key: str, fields: Callable[[], Iterable[Field[Any]]]) -> None:
        super().__init__(key, [], is_kept=True)
        self._fields = fields

    def accepts(self, value: object) -> bool:
        known = {field.key: field for field in self._fields() if field.pages}
        return isinstance(value, list) and all(
            isinstance(item, dict)
            and all(key in known and known[key].accepts(item[key]) for key in item)
            for item in value
        )


class Tokens(Field[list[TokenRecord]]):
    def accepts(self, value: object) -> bool:
        types = {"content": str} | dict.fromkeys(FLAGS, bool)
        return isinstance(value, list) and all(
            isinstance(record, dict) and {key: type(item) for key, item in record.items()} == types
            for record in value
        )


class Uploads(Field[list[Upload]]):
    """No link carries files. The Share dialog of their `page` says so."""

    def __init__(self, key: str, page: str | None = None) -> None:
        super().__init__(key, [])
        self.page = page
