# cython: wraparound=False
"""Sorting requests into kinds of path, whose costs are learned.

A kind is the method, whether there is a body, the path with its ids left out, and the names in
the query: `GET /orders/*/items?page`. For a path that is new, such as one more article, there is
a wider kind that keeps only the first segment and the depth: `GET /blog/*`.
"""

from urllib.parse import quote

from wsgi_guard._store.hashing import multiply_hash

_LONGEST = 400  # what follows is not looked at


class Kind:
    """`exact` and `wide` are hashes. A path of one segment has no wider kind: it is 0."""

    __slots__ = ("exact", "method", "path", "query", "wide")

    method: str
    path: str
    query: str
    exact: int
    wide: int

    def label(self, wide: bool) -> str:
        """Describe the kind in printable ASCII, without the ids and values, which may be secret."""
        segments = [
            "*" if (wide and depth > 1) or _is_id(segment, 0, len(segment)) else segment
            for depth, segment in enumerate(self.path[:_LONGEST].split("/"))
        ]
        names = [_shown_name(pair) for pair in self.query[:_LONGEST].split("&")]
        target = "/".join(segments) + ("?" + "&".join(names) if self.query else "")
        words = (self.method[:20], target)
        return " ".join([quote(word, "/*?&", "latin-1", "replace") for word in words])


def _shown_name(pair: str) -> str:
    """What has no value may itself be a secret, and so may base64 that ends in "="."""
    name, _, value = pair.partition("=")
    return name if value.strip("=") else "*"


def kind_of(method: str, path: str, query: str, has_body: bool, salt: int) -> Kind:
    kind = Kind.__new__(Kind)  # compiled, this skips a call of the class
    kind.method, kind.path, kind.query = method, path, query
    exact = _mix_names(_mix(salt ^ has_body, method, 0, min(len(method), _LONGEST)), query)
    wide, depth, start, length = exact, 0, 0, min(len(path), _LONGEST)
    while start < length:
        end = start + 1
        while end < length and path[end] != "/":
            end += 1
        exact = _mix(exact, path, start, start if _is_id(path, start + 1, end) else end)
        wide = _mix(wide, path, 0, 0) if depth else exact
        depth, start = depth + 1, end
    kind.exact = exact >> 1 | 1
    kind.wide = multiply_hash(wide) >> 1 | 1 if depth > 1 else 0
    return kind


def _is_id(text: str, start: int, end: int) -> bool:
    """Return whether a segment is a number, an email address or a random token.

    It is if it starts with a digit or has two: `7` and `ab12cd`, but not `v2`. A token may lack
    digits, but then it is long and over a quarter of it is capitals, which few names are.
    """
    digits = capitals = 0
    for at in range(start, end):
        code = ord(text[at])
        if code > 90:  # past "Z", as most characters are
            continue
        if code == 64:  # "@"
            return True
        if code > 64:
            capitals += 1
        elif 48 <= code <= 57:
            digits += 2 if at == start else 1
    return digits > 1 or (end - start >= 12 and capitals * 4 > end - start)


def _mix(hashed: int, text: str, start: int, end: int) -> int:
    for at in range(start, end):
        hashed = multiply_hash(hashed ^ ord(text[at]))
    return multiply_hash(hashed ^ hashed >> 29)


def _mix_names(hashed: int, query: str) -> int:
    start, length = 0, min(len(query), _LONGEST)
    while start < length:
        end = start
        while end < length and query[end] != "=" and query[end] != "&":
            end += 1
        hashed = _mix(hashed, query, start, end)
        while end < length and query[end] != "&":
            end += 1
        start = end + 1
    return _mix(hashed, query, 0, 0)
