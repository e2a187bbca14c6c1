"""Runs a Mesa rule file against a stand-in for `nir_algebraic`, and records its passes as JSON.

Usage: recorder.py RECORD FILE NIR_DIRECTORY [ARGUMENT...], where NIR_DIRECTORY is empty if there is none.
"""

from __future__ import annotations

import argparse
import ast
import enum
import importlib.util
import json
import os
import re
import signal
import struct
import sys
import traceback
import types
from typing import Any, Iterable, Iterator, Sequence

# Ctrl-C is no fault of the file, and gets no traceback.
signal.signal(signal.SIGINT, signal.SIG_DFL)

RECORD, FILE, NIR_DIRECTORY, *ARGUMENTS = sys.argv[1:]
SCRATCH = os.path.dirname(RECORD)
# Tuples can share their parts, so a short file can hold a term that is too large to write out.
MAX_NODES, MAX_DEPTH = 32768, 100

passes: list[dict[str, Any]] = []
# By a tuple's id: the tuple, which keeps the id its own; its line; whether it is written out there.
origins: dict[int, tuple[Any, int, bool]] = {}
opened: set[str] = set()


def locate(value: Any, line: int, is_literal: bool) -> Any:
    """Notes the line of a tuple. One that a function computes gets the line of the outermost call."""
    for item in value if type(value) is list else [value]:
        if isinstance(item, tuple) and not origins.get(id(item), (None, 0, False))[2]:
            origins[id(item)] = (item, line, is_literal)
    return value


class Locator(ast.NodeTransformer):
    """Passes each expression that can make a rule through `locate`."""

    def wrap(self, node: ast.expr) -> ast.expr:
        self.generic_visit(node)
        arguments = [node, ast.Constant(node.lineno), ast.Constant(isinstance(node, ast.Tuple))]
        return ast.copy_location(ast.Call(ast.Name("__locate__", ast.Load()), arguments, []), node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return self.wrap(node)

    def visit_Tuple(self, node: ast.Tuple) -> ast.expr:
        return self.wrap(node) if isinstance(node.ctx, ast.Load) else node


class IgnoreExact:
    """No tuple, as in Mesa, because rule files walk their own tuples."""

    def __init__(self, *expression: Any) -> None:
        self.expression = expression


class When:
    def __init__(self, expression: str) -> None:
        self.expression = expression


TestStatus = enum.Enum("TestStatus", "PASS XFAIL UNSUPPORTED")


def encode(value: Any, budget: Iterator[int], depth: int = 0) -> Any:
    if next(budget, None) is None or depth > MAX_DEPTH:
        raise OverflowError(f"a rule may have {MAX_NODES} nodes, nested {MAX_DEPTH} deep")
    if isinstance(value, tuple):
        return [encode(item, budget, depth + 1) for item in value]
    if isinstance(value, IgnoreExact):
        return {"ignore_exact": encode(value.expression, budget, depth + 1)}
    if isinstance(value, When):
        return {"when": str(value.expression)}
    if isinstance(value, TestStatus):
        return {"test_status": value.name}
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return {"int": hex(value)}
    if isinstance(value, float):
        return {"float": struct.unpack("Q", struct.pack("d", value))[0]}
    return {"other": f"a value of type `{type(value).__name__}`"}


def record_rule(rule: Any) -> dict[str, Any]:
    parts = tuple(rule) if isinstance(rule, list) else rule
    places = [rule, *parts[:1]] if isinstance(parts, tuple) else []
    line = next((origins[id(place)][1] for place in places if id(place) in origins), None)
    try:
        return {"line": line, "value": encode(parts, iter(range(MAX_NODES)))}
    except OverflowError as error:
        return {"line": line, "value": {"fault": str(error)}}


class AlgebraicPass:
    def __init__(
        self, pass_name: str, transforms: Iterable[Any], params: Iterable[tuple[str, str]] = (), build_tests: bool = False
    ) -> None:
        passes.append({
            "name": str(pass_name),
            "line": line_in_file(traceback.extract_stack()),
            "parameters": [[str(c_type), str(name)] for c_type, name in params],
            "rules": [record_rule(rule) for rule in transforms],
        })

    def render(self) -> str:
        return ""

    render_tests = render


def type_sizes(name: str) -> list[int]:
    kind = name.rstrip("0123456789")
    sizes = {"bool": [1, 8, 16, 32], "float": [16, 32, 64]}.get(kind, [1, 8, 16, 32, 64])
    return sizes if kind == name else [int(name[len(kind):])]


def install(name: str, **members: Any) -> None:
    sys.modules[name] = types.ModuleType(name)
    vars(sys.modules[name]).update(members)


def supply_arguments() -> None:
    """Gives each argument that the file requires a value: the import path, or else a file that is thrown away."""
    parse = argparse.ArgumentParser.parse_known_args

    def parse_supplied(parser: argparse.ArgumentParser, args: Any = None, namespace: Any = None) -> Any:
        if args is None:
            args = []
            for index, action in enumerate(parser._actions):
                if action.required and not action.choices and action.type not in (int, float):
                    is_path = "-p" in action.option_strings or "path" in action.dest and "out" not in action.dest
                    value = (NIR_DIRECTORY or SCRATCH) if is_path else os.path.join(SCRATCH, f"output{index}")
                    args += [*action.option_strings[:1], value]
            args += ARGUMENTS
        return parse(parser, args, namespace)

    setattr(argparse.ArgumentParser, "parse_known_args", parse_supplied)
    sys.argv = [FILE, *(ARGUMENTS or [os.path.join(SCRATCH, "output")])]


def signatures() -> dict[str, Any]:
    import nir_opcodes

    def spell(type_name: str, lanes: int) -> str:
        return f"{type_name}x{lanes}" if lanes else type_name

    return {
        name: {
            "operands": list(map(spell, opcode.input_types, opcode.input_sizes)),
            "result": spell(opcode.output_type, opcode.output_size),
            "commutative": "2src_commutative" in opcode.algebraic_properties,
            "expression": str(getattr(opcode, "const_expr", "")),
        }
        for name, opcode in nir_opcodes.opcodes.items()
    }


def folder_functions() -> dict[str, str]:
    """The source of each C function in the constant folder, by its name. Opcodes call them."""
    path = os.path.join(NIR_DIRECTORY, "nir_constant_expressions.py")
    text = read_source(path) if NIR_DIRECTORY and os.path.isfile(path) else ""
    found = re.finditer(r"^static\s[\w\s]*?(\w+)\([^(){};]*\)\s*\{.*?^\}", text, re.MULTILINE | re.DOTALL)
    return {function[1]: function[0] for function in found}


def note_opened(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and not isinstance(arguments[0], int) and not arguments[2] & os.O_WRONLY:
        opened.add(os.path.abspath(os.fsdecode(arguments[0])))


def inputs() -> list[dict[str, list[int]]]:
    """Each path as serde spells an `OsString`. A module that came from `__pycache__` never had its source opened."""
    sources = [getattr(module, "__file__", None) for module in list(sys.modules.values())]
    paths = opened.union(source for source in sources if isinstance(source, str))
    if os.name == "nt":
        return [{"Windows": list(memoryview(path.encode("utf-16-le", "surrogatepass")).cast("H"))} for path in paths]
    return [{"Unix": list(os.fsencode(path))} for path in paths]


def read_source(path: str) -> str:
    with open(path, "rb") as source:
        return importlib.util.decode_source(source.read())


def is_undecodable(path: str) -> bool:
    try:
        read_source(path)
    except (OSError, SyntaxError, UnicodeError) as error:
        return not isinstance(error, OSError)
    return False


def line_in_file(frames: Sequence[traceback.FrameSummary]) -> int | None:
    return next((frame.lineno for frame in reversed(frames) if frame.filename == FILE), None)


def describe(error: BaseException) -> dict[str, Any]:
    # A file may catch an error only to exit.
    if isinstance(error, SystemExit) and isinstance(error.__context__, Exception):
        error = error.__context__
    frames = traceback.extract_tb(error.__traceback__)
    places = [(frame.filename, frame.lineno) for frame in frames]
    text = str(error)
    if isinstance(error, SyntaxError):
        places, text = [*places, (error.filename or FILE, error.lineno)], error.msg
    own = tuple(path for path in (os.path.dirname(os.path.abspath(FILE)), NIR_DIRECTORY) if path)
    file, line = next((place for place in reversed(places) if place[0] == FILE or place[0].startswith(own)), (FILE, None))
    message = f"{type(error).__name__}: {text}".rstrip(": ")
    return {"file": file, "line": line, "message": message, "is_undecodable": is_undecodable(file)}


def run() -> dict[str, Any]:
    sys.addaudithook(note_opened)
    sys.path[:1] = [os.path.dirname(os.path.abspath(FILE)), *([NIR_DIRECTORY] if NIR_DIRECTORY else [])]
    install(
        "nir_algebraic",
        AlgebraicPass=AlgebraicPass, ignore_exact=IgnoreExact, TransformCondExpr=When, TestStatus=TestStatus,
    )
    if not NIR_DIRECTORY:
        install("nir_opcodes", opcodes={}, type_sizes=type_sizes)
    opcodes = signatures()
    supply_arguments()
    tree = ast.fix_missing_locations(Locator().visit(ast.parse(read_source(FILE), FILE)))
    install("__main__", __file__=FILE, __locate__=locate)
    try:
        exec(compile(tree, FILE, "exec", dont_inherit=True), vars(sys.modules["__main__"]))
    except SystemExit as stop:
        if stop.code:
            raise
    return {"passes": passes, "opcodes": opcodes, "functions": folder_functions(), "inputs": inputs()}


try:
    outcome = {"Ok": run()}
except (Exception, SystemExit) as failure:
    outcome = {"Err": describe(failure)}
try:
    with open(RECORD, "w", encoding="utf-8", errors="replace") as record:
        record.write(json.dumps(outcome, ensure_ascii=False))
except OSError as refusal:
    os.remove(RECORD)
    sys.exit(f"error: cannot write `{RECORD}`: {refusal.strerror}")
