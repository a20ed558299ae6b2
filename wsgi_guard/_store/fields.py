"""Typed views of a region's words, for the modules that keep something in the table.

Reading or writing one word needs no lock. Adding does, and so does work on several words.
"""

from wsgi_guard._store import native

_ALL = 0xFFFF_FFFF_FFFF_FFFF
_LOW = 0x7FFF_FFFF_FFFF_FFFF


class Fields:
    """Single numbers: those that `layout` names, and the counters that `Counters` gives out."""

    def __init__(self, words: memoryview) -> None:
        self.words = words

    def get(self, field: int) -> int:
        return self.words[field]

    def set(self, field: int, value: int) -> None:
        self.words[field] = value

    def add(self, field: int, amount: int) -> None:
        self.words[field] += amount


class Records:
    """An array of records of `width` numbers each, which fills `words`."""

    def __init__(self, words: memoryview, width: int) -> None:
        self.words = self.view = words
        self.width = width
        self.count = len(words) // width

    def get(self, record: int, field: int) -> int:
        return self.words[record * self.width + field]

    def set(self, record: int, field: int, value: int) -> None:
        self.words[record * self.width + field] = value

    def add(self, record: int, field: int, amount: int) -> None:
        self.words[record * self.width + field] += amount

    def prefetch(self, record: int) -> None:
        """Have the processor load a record while it does other things."""
        native.prefetch(self.words, record * self.width)

    def get_id(self, record: int, field: int) -> int:
        """Read a field as an unsigned number, such as a key id."""
        value = self.words[record * self.width + field]
        return value & _ALL

    def set_id(self, record: int, field: int, value: int) -> None:
        low = value & _LOW
        self.words[record * self.width + field] = low - _LOW - 1 if value >> 63 else low

    def get_text(self, record: int, field: int) -> str:
        """Read the text that takes up a record from `field` on."""
        return bytes(self.tail(record, field)).rstrip(b"\0").decode("utf-8", "ignore")

    def set_text(self, record: int, field: int, text: str) -> None:
        tail = self.tail(record, field)
        tail[:] = text.encode("utf-8", "replace")[: len(tail)].ljust(len(tail), b"\0")

    def tail(self, record: int, field: int) -> memoryview:
        return self.view[record * self.width + field : (record + 1) * self.width].cast("B")

    def clear(self, record: int) -> None:
        for field in range(self.width):
            self.words[record * self.width + field] = 0

    def column(self, field: int, count: int) -> list[int]:
        """Return one field of the first `count` records."""
        return self.view[field : count * self.width : self.width].tolist()
