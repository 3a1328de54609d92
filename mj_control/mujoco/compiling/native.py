"""A loop over a batch's rows in machine code, which works out terms of a `Source` as Python would for each row."""

import ast
import ctypes
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir

from mj_control.mujoco.compiling.source import Source
from mj_control.utils.arrays import Array
from mj_control.utils.llvm import target_machine

_FLOAT, _INDEX = ir.DoubleType(), ir.IntType(64)
_ZERO = _FLOAT(0.0)
_ARITHMETIC = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=="}
_INTRINSICS = {abs: "llvm.fabs", math.sqrt: "llvm.sqrt"}
_Procedure = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)  # too brief to hand over the lock


class Loop:
    """Reads the arrays that the terms name, which have a leading axis, and fills others.

    Attributes:
        arrays: All that it reads and writes.
    """

    def __init__(
        self, source: Source, rows: int, results: Mapping[str, Sequence[str]], refusals: Sequence[str]
    ) -> None:
        """`results` has, by the name of each array to fill, the terms of a row's entries."""
        writer = _Writer(source)
        for name, terms in results.items():
            for place, term in enumerate(terms):
                writer.store(term, name, place)
        assembly = writer.finish(refusals)
        self.arrays: list[Array] = [source.object_named(name) for name in writer.rows]
        self._table = np.array(
            [(array.ctypes.data, array.strides[0] // array.itemsize) for array in self.arrays], np.int64
        )
        self._engine = _engine_for(assembly)
        self._run = functools.partial(
            _Procedure(self._engine.get_function_address("loop")), self._table.ctypes.data, rows
        )

    def __call__(self) -> bool:
        """Returns false, with the results unfinished, if a refusal holds for some row."""
        return bool(self._run())


class _Writer:
    """Writes `loop(table, count)`. The table has each array's address, and the floats from one row to the next.

    Every value is a float, truths too. Both sides of a choice are worked out, since neither can raise.
    """

    def __init__(self, source: Source) -> None:
        self.rows: dict[str, Any] = {}  # by an array's name, the address of its present row
        self._source, self._expressions = source, source.expressions()
        self._values: dict[str, Any] = {"inf": _FLOAT(math.inf), "nan": _FLOAT(math.nan)}
        self._function = ir.Function(ir.Module(), ir.FunctionType(_INDEX, [_INDEX.as_pointer(), _INDEX]), "loop")
        entry, self._body = (self._function.append_basic_block() for _ in range(2))
        ir.IRBuilder(entry).branch(self._body)
        self._builder = ir.IRBuilder(self._body)
        self._row = self._builder.phi(_INDEX)
        self._row.add_incoming(_INDEX(0), entry)

    def store(self, term: str, name: str, place: int) -> None:
        self._builder.store(self._value(_parsed(term)), self._address(name, place))

    def finish(self, refusals: Sequence[str]) -> str:
        builder = self._builder
        for term in refusals:
            with builder.if_then(self._truth(_parsed(term))):
                builder.ret(_INDEX(0))
        following, end = builder.add(self._row, _INDEX(1)), self._function.append_basic_block()
        self._row.add_incoming(following, builder.block)
        builder.cbranch(builder.icmp_signed("<", following, self._function.args[1]), self._body, end)
        ir.IRBuilder(end).ret(_INDEX(1))
        return str(self._function.module)

    def _value(self, node: ast.expr) -> Any:
        builder, value = self._builder, self._value
        match node:
            case ast.Constant(float() | int() as number):
                return _FLOAT(float(number))
            case ast.Name(term):
                if term not in self._values:
                    template, parts = self._expressions[term]
                    self._values[term] = value(_parsed(template.format(*parts)))
                return self._values[term]
            case ast.Subscript(ast.Name(name), ast.Constant(int() as place)):
                return builder.load(self._address(name, place))
            case ast.UnaryOp(ast.USub(), operand):
                return builder.fneg(value(operand))
            case ast.BinOp(base, ast.Pow(), exponent):
                return builder.call(self._c_pow(), [value(base), value(exponent)])
            case ast.BinOp(left, operator, right):
                return getattr(builder, _ARITHMETIC[type(operator)])(value(left), value(right))
            case ast.Compare() | ast.BoolOp():
                return builder.uitofp(self._truth(node), _FLOAT)
            case ast.IfExp(test, if_true, if_false):
                return builder.select(self._truth(test), value(if_true), value(if_false))
            case ast.Call(ast.Name(name), [argument]):
                intrinsic = _INTRINSICS[self._source.object_named(name)]
                return builder.call(builder.module.declare_intrinsic(intrinsic, [_FLOAT]), [value(argument)])
        raise TypeError(f"{ast.unparse(node)} cannot be compiled.")

    def _truth(self, node: ast.expr) -> Any:
        builder = self._builder
        match node:
            case ast.Compare(left, [ast.NotEq()], [right]):  # the only one that holds for NaN
                return builder.fcmp_unordered("!=", self._value(left), self._value(right))
            case ast.Compare(left, [operator], [right]):
                return builder.fcmp_ordered(_COMPARISONS[type(operator)], self._value(left), self._value(right))
            case ast.BoolOp(operator, parts):
                both_or_either = builder.and_ if isinstance(operator, ast.And) else builder.or_
                return functools.reduce(both_or_either, map(self._truth, parts))
        return builder.fcmp_unordered("!=", self._value(node), _ZERO)

    def _address(self, name: str, place: int) -> Any:
        builder, table = self._builder, self._function.args[0]
        if name not in self.rows:
            first = 2 * len(self.rows)
            address, stride = (builder.load(builder.gep(table, [_INDEX(first + column)])) for column in range(2))
            start = builder.inttoptr(address, _FLOAT.as_pointer())
            self.rows[name] = builder.gep(start, [builder.mul(self._row, stride)])
        return builder.gep(self.rows[name], [_INDEX(place)])

    def _c_pow(self) -> Any:
        """By its address, so that LLVM cannot put a function in its place that rounds otherwise."""
        address = ctypes.cast(ctypes.pythonapi.pow, ctypes.c_void_p).value
        return self._builder.inttoptr(_INDEX(address), ir.PointerType(ir.FunctionType(_FLOAT, [_FLOAT, _FLOAT])))


def _parsed(term: str) -> ast.expr:
    return ast.parse(term, mode="eval").body


@functools.lru_cache(maxsize=256)
def _engine_for(assembly: str) -> Any:
    """Returns what owns the machine code, and gives its functions' addresses. No arithmetic is rearranged."""
    machine = target_machine()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(assembly), machine)
    engine.finalize_object()
    return engine
