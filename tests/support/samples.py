"""The files that an earlier release stored, which the tests keep packed."""

import gzip
import os


def unpack(sample, table_dir):
    folder = table_dir / f"wsgi_guard-{os.geteuid()}"
    folder.mkdir(mode=0o700)
    for packed in sample.glob("*.gz"):
        (folder / packed.stem).touch(mode=0o600)
        (folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
