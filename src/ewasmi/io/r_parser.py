"""rdata's parser, extended to skip the other kinds of object that a saved workspace can hold."""

import re
import sys
import warnings
from pathlib import Path
from typing import Any

from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType, parse_data
from rdata.parser._parser import BYTECODE_SPECIAL_SET, parse_r_object_info
from rdata.parser._xdr import ParserXDR
from xopen import xopen

from ewasmi.errors import InputError
from ewasmi.io.text import readable

_FORMS = {**DEFAULT_ALTREP_MAP, b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"]}
_DEEPEST_CALL = 50_000
"""The recursion limit while parsing. The parser recurses once for each object of a workspace."""

# The types' numbers are those of R's serialize.c.
_RAW = 24
_PACKAGE = 248
_NAMESPACE = 249
_BASE_NAMESPACE = 250
_UNBOUND = 252
_NULL = 254
_STAND_INS = {_PACKAGE: _NAMESPACE, _BASE_NAMESPACE: _NULL, _UNBOUND: _NULL}
"""Each type that rdata does not know, with a known type that is serialised in the same way."""


class _Parser(ParserXDR):
    """A parser that skips raw vectors and the types in `_STAND_INS`.

    Functions and fitted models hold these types, and no table or matrix needs their values.
    """

    def parse_R_object(self, references: Any = None, repeats: Any = None, info_int: Any = None) -> RObject:
        if info_int is not None and RObjectType(info_int) in BYTECODE_SPECIAL_SET:
            return super().parse_R_object(references, repeats, info_int)
        # Any other object, even among a compiled function's constants, shares no repeats with that function.
        start = self.file.tell()
        flags = self.file.read(4)
        kind = flags[3] if len(flags) == 4 else None
        if kind == _RAW:
            info = parse_r_object_info(int.from_bytes(flags))
            self.file.seek(self.parse_int(), 1)
            attributes = self.parse_R_object(references) if info.attributes else None
            return RObject(info, None, attributes)
        if kind in _STAND_INS:
            self.file.getbuffer()[start + 3] = _STAND_INS[kind]
        self.file.seek(start)
        return super().parse_R_object(references)


def parse(path: Path) -> tuple[RObject, str]:
    """Return the object of an `.rds` file or the pairlist of an `.RData` file, and its text's encoding."""
    limit = sys.getrecursionlimit()
    # The parser raises whatever a damaged file happens to provoke.
    with readable(path, "R data", Exception), warnings.catch_warnings(action="ignore"):
        with xopen(path, "rb", threads=0) as file:
            content: Any = file.read()
        try:
            sys.setrecursionlimit(_DEEPEST_CALL)
            if usual := re.match(rb"(?:RDX[23]\n)?X\n", content):
                parser = _Parser(content, expand_altrep=True, altrep_constructor_dict=_FORMS)
                parser.file.seek(usual.end())
                parsed = parser.parse_all()
            else:
                parsed = parse_data(content, altrep_constructor_dict=_FORMS)
        except (NotImplementedError, KeyError, ValueError, RecursionError) as error:
            if "Unknown file format" in str(error) or (usual and parser.file.tell() >= len(content)):
                raise
            raise InputError(
                f"{path} holds something that only R can read ({error}). "
                "In R, save the data frame or the matrix on its own, with saveRDS."
            ) from None
        finally:
            sys.setrecursionlimit(limit)
    return parsed.object, parsed.extra.encoding or "utf-8"
