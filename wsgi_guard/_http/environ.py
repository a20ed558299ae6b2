"""Reading a request from its environ: its text, its cookies, and what kind of request it is."""

from typing import Any

# Documents and data, such as pdf and csv, are left out: views make those, at a cost.
_EXTENSIONS = frozenset(
    """css js mjs map wasm woff woff2 ttf otf eot
    png apng jpg jpeg jfif gif webp avif jxl heic svg ico cur bmp
    mp4 m4v m4s mov webm ogv mp3 m4a aac oga ogg opus flac wav vtt""".split()  # noqa: SIM905
)
_LONGEST_EXTENSION = 5
_ASSET_DESTINATIONS = frozenset(["image", "script", "style", "font"])


def wire_text(text: str) -> str:
    """Return the UTF-8 that WSGI holds as Latin-1."""
    return text if text.isascii() else text.encode("latin-1", "replace").decode("utf-8", "replace")


def whole_path(environ: dict[str, Any]) -> str:
    """Return the path that the client asked for, with that at which the app is mounted."""
    path: str = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
    return path


def cookie_value(environ: dict[str, Any], name: str) -> str | None:
    """Return None if it is missing or in doubt: of two, Flask reads the first and Django the last.

    Parsing the whole header would let a client spend 150 µs of our time on 8 KB of cookies.
    """
    header = wire_text(environ.get("HTTP_COOKIE", ""))
    value = None
    at = header.find(name)
    while at >= 0:
        end = header.find(";", at)
        end = len(header) if end < 0 else end
        key, _, found = header[header.rfind(";", 0, at) + 1 : end].partition("=")
        if key.strip() == name:
            if value is not None and value != found.strip():
                return None
            value = found.strip()
        at = header.find(name, end)
    if value is None or not value.startswith('"'):
        return value
    from werkzeug.sansio.http import parse_cookie

    return parse_cookie(f"quoted={value}").get("quoted")


def has_body(environ: dict[str, Any]) -> bool:
    return environ.get("CONTENT_LENGTH", "") not in ("", "0") or "HTTP_TRANSFER_ENCODING" in environ


def has_asset_name(path: str) -> bool:
    """Return whether a path ends as those of styles, scripts, fonts, images and media do."""
    if "." not in path:
        return False
    start = path.rfind(".") + 1
    return len(path) - start <= _LONGEST_EXTENSION and path[start:].lower() in _EXTENSIONS


def is_asset(environ: dict[str, Any]) -> bool:
    """Return whether a request claims to be for a part of a page, which any client can do."""
    destination = environ.get("HTTP_SEC_FETCH_DEST")
    if destination is not None:  # browsers send it only to secure origins
        return destination in _ASSET_DESTINATIONS
    accept: str = environ.get("HTTP_ACCEPT", "")
    return accept.startswith("image/") or has_asset_name(environ.get("PATH_INFO", ""))


def is_navigation(environ: dict[str, Any]) -> bool:
    """Return whether a browser will show the answer in a tab or a frame."""
    mode = environ.get("HTTP_SEC_FETCH_MODE")
    if mode == "navigate":
        return True
    accept: str = environ.get("HTTP_ACCEPT", "")
    if mode is None:  # browsers send it only to secure origins
        return accept.startswith("text/html")
    # A service worker may make the request in the tab's place.
    if mode == "same-origin":  # fetch(event.request, options) keeps the tab's headers
        return accept.startswith("text/html,")
    # fetch(event.request.url) keeps none. All that shows is that a worker's script sent it.
    if accept != "*/*" or environ.get("HTTP_SEC_FETCH_DEST") != "empty":
        return False
    if environ.get("HTTP_SEC_FETCH_SITE") != "same-origin" or environ["REQUEST_METHOD"] != "GET":
        return False
    referrer: str = environ.get("HTTP_REFERER", "")
    return referrer.partition("?")[0].endswith((".js", ".mjs"))


def is_from_elsewhere(environ: dict[str, Any]) -> bool:
    """Return whether another site may have started this navigation."""
    site = environ.get("HTTP_SEC_FETCH_SITE")
    if site is not None:
        return bool(site == "cross-site")
    # On plain HTTP only the Referer tells, and another site can leave that out.
    referrer: str = environ.get("HTTP_REFERER", "")
    return referrer.split("/", 3)[2:3] != [environ.get("HTTP_HOST")]


def is_embedded(environ: dict[str, Any]) -> bool:
    """Return whether the request comes from inside a page of another site, such as in its frame."""
    # Browsers send the first only from there. Safari does not, so our own page sends the second.
    if "HTTP_SEC_FETCH_STORAGE_ACCESS" in environ or "HTTP_X_POW_FRAMED" in environ:
        return True
    if environ.get("HTTP_SEC_FETCH_SITE") != "cross-site":
        return False
    return environ.get("HTTP_SEC_FETCH_DEST") not in (None, "document")
