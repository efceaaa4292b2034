"""The traces of tests/programs/zones/scenarios.c, each recorded once."""

import functools

from harness import build, record

MS = 1_000_000
HOSTILE_NAME = '=a\n"b";</script>\x1b[31m\\xff'


@functools.cache
def scenario(name, *options):
    return record(build("zones/scenarios.c"), name, options=options)


def by(field, rows):
    """Returns the rows by one of their fields, which must be unique."""
    found = {row[field]: row for row in rows}
    assert len(found) == len(rows)
    return found


def pick(row, *fields):
    return tuple(row[field] for field in fields)
