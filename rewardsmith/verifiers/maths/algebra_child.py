"""Compares formulas for algebra.py: a JSON line of two formulas in, a line of verdict out.

math-verify says "equal" within a tolerance, and "not equal" whenever it fails to show equality.
So it proposes, and arithmetic at high precision confirms or finds a difference.
"""

import ctypes
import json
import math
import os
import re
import signal
import sys
from contextlib import suppress
from typing import Any

import sympy
from latex2sympy2_extended.latex2sympy2 import ConversionConfig, _Latex2Sympy
from math_verify import verify
from sympy.core.function import AppliedUndef
from sympy.parsing import sympy_parser

_MEMORY_BYTES = 1 << 30  # about ten times what the child needs at rest
_DIGITS = 60
_PR_SET_PDEATHSIG = 1


def _confine() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    with suppress(ImportError, ValueError, OSError):  # Not every system has or grants this limit.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    sympy_parser.parse_expr = _literal


def _literal(text: str, *_: Any, **__: Any) -> Any:
    """Stands in for the function through which sympy hands any string to eval().

    The LaTeX parser needs it for numerals only, and as rationals they also stay exact.
    """
    return sympy.Symbol(text) if text.isidentifier() else sympy.Rational(text)


class _Parser(_Latex2Sympy):
    def convert_postfix_list(self, factors: list[Any], i: int = 0) -> Any:
        """Reads 2(3) as a product. The base class reads 2 + 3, and ignores the switch for that."""
        first = self.convert_postfix(factors[i]) if i + 1 < len(factors) else None
        if isinstance(first, sympy.Integer):
            return first * self.convert_postfix_list(factors, i + 1)
        return super().convert_postfix_list(factors, i)


def _parse(latex: str) -> Any:
    for word, join in ((" or ", sympy.Union), (" and ", sympy.Intersection)):
        if word in latex:
            return join(*(_as_set(_parse(part)) for part in latex.split(word)))
    # math_verify.parse would settle for any part of the text that parses.
    config = ConversionConfig(lowercase_symbols=False)
    parsed = _Parser(is_real=True, convert_degrees=True, config=config).parse(latex)
    return parsed.xreplace({s: sympy.I for s in parsed.free_symbols if s.name == "i"})


def _math_verify_agrees(a: Any, b: Any) -> bool:
    return any(
        verify(x, y, numeric_precision=_DIGITS, allow_set_relation_comp=True, timeout_seconds=None)
        for x, y in ((a, b), (b, a))
    )


def _is_odd_root_of_negative(power: Any) -> bool:
    """Whether sympy would take a complex root where most writers mean the real one."""
    return bool(power.base.is_negative and power.exp.is_Rational and (2 * power.exp).q > 1)


def _differences(a: Any, b: Any) -> list[bool]:
    """Whether the two differ, at each of a few positive points where both have a value."""
    symbols = sorted(a.free_symbols | b.free_symbols, key=str)
    found = []
    for start in (3, 17, 101) if symbols else (0,):
        point = {s: sympy.Rational(start + 2 * n * n + n, 13) for n, s in enumerate(symbols)}
        x, y = a.subs(point), b.subs(point)
        if not (x.evalf().is_finite and y.evalf().is_finite):
            continue
        if any(map(_is_odd_root_of_negative, x.atoms(sympy.Pow) | y.atoms(sympy.Pow))):
            continue
        try:
            found.append(bool((x - y).evalf(15, strict=True, maxn=500) != 0))
        except ArithmeticError:  # No digit of the difference could be told from zero.
            found.append(False)
    return found


def _same_expression(a: Any, b: Any) -> bool | None:
    if a.is_infinite or b.is_infinite:
        return None if a.free_symbols or b.free_symbols else bool(a == b)
    differences = _differences(a, b)
    if not any(differences):
        return (bool(differences) and _math_verify_agrees(a, b)) or None
    if not all(differences) or _may_differ_in_names(a, b) or any(map(_is_family, (a, b))):
        return None
    # The parser takes a bare "log" to base 10, and many writers mean e or 2.
    for base in (sympy.E, 2) if a.has(sympy.log) or b.has(sympy.log) else ():
        x, y = (side.xreplace({sympy.log(10): sympy.log(base)}) for side in (a, b))
        if not all(_differences(x, y)):
            return None
    return False


def _may_differ_in_names(a: Any, b: Any) -> bool:
    """Whether letters on one side only may be other names, a unit, a numeral or a constant."""
    if a.atoms(AppliedUndef) or b.atoms(AppliedUndef):
        return True
    left, right = ({s.name for s in side.free_symbols} for side in (a, b))
    is_sum = (a if left else b).is_Add and left | right <= set("abcdfhkmnpqrstuvwxyz")
    return left != right and (bool(left and right) or not is_sum)


def _is_family(expression: Any) -> bool:
    """Whether it has a constant of integration, or any multiple of pi."""
    names = " ".join(s.name for s in expression.free_symbols)
    added = {term.name for term in expression.as_ordered_terms() if term.is_Symbol}
    is_periodic = expression.has(sympy.pi) and re.search(r"\b[kn]\b", names)
    return bool(added & set("cK") or re.search(r"\bC|\bc_", names) or is_periodic)


def _as_set(value: Any) -> Any:
    if isinstance(value, sympy.Set):
        return value
    is_condition = isinstance(value, sympy.logic.boolalg.Boolean) and not value.is_Symbol
    if is_condition and not value.has(sympy.Eq) and len(value.free_symbols) == 1:
        parts = value.args if isinstance(value, sympy.And) else (value,)
        return sympy.Intersection(*(part.doit().as_set() for part in parts))
    return None


def _same_equation(a: Any, b: Any) -> bool | None:
    x, y = (sympy.expand((side.lhs - side.rhs).doit()) for side in (a, b))
    if x == 0 or y == 0 or x.free_symbols != y.free_symbols:
        return None
    if sympy.simplify(x / y).is_number:
        return True
    return False if x.is_polynomial() and y.is_polynomial() and sympy.gcd(x, y).is_number else None


def _compare(first: str, second: str) -> tuple[bool | None, list[str]]:
    a, b = _parse(first), _parse(second)
    if isinstance(a, sympy.Expr) and isinstance(b, sympy.Expr):
        a, b = a.doit(), b.doit()
        if a.has(sympy.nan, sympy.zoo) or b.has(sympy.nan, sympy.zoo):
            return None, []
        values = [side.evalf(_DIGITS) for side in (a, b)]
        # The bounds keep the parent from building a fraction with millions of digits.
        plain = all(v == 0 or (v.is_Float and 1e-300 < abs(v) < 1e300) for v in values)
        return _same_expression(a, b), [str(v) for v in values] if plain else []
    if isinstance(a, sympy.Eq) and isinstance(b, sympy.Eq):
        return _same_equation(a, b), []
    x, y = _as_set(a), _as_set(b)
    if x is not None and y is not None and not (x.free_symbols or y.free_symbols):
        return _same_set(x, y), []
    if isinstance(a, sympy.Eq) or isinstance(b, sympy.Eq):
        return None, []  # math-verify would take "2x + y = 5" for 5.
    return (a.free_symbols == b.free_symbols and _math_verify_agrees(a, b)) or None, []


def _same_set(a: Any, b: Any) -> bool | None:
    a, b = a.doit(), b.doit()
    if a.is_empty or b.is_empty:
        return None  # "x < 2 and x > 3" is often written for the union.
    if a == b:
        return True
    apart = sympy.Union(a - b, b - a)
    if apart.is_empty:
        return True
    # A sliver between two ends is what rounding one of them leaves.
    ends = [end for side in (a, b) for end in side.boundary]
    rounded = any(0 < abs((x - y).evalf()) < 0.05 for x in ends for y in ends)
    return False if apart.is_empty is False and not rounded else None


def main() -> None:
    _confine()
    _compare(r"\frac{\sqrt{8}}{2}(x+1)^2", r"\sqrt{2}(x^2+2x+1)")  # The first call is slow.
    replies = os.fdopen(os.dup(1), "w")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    print("\nready", file=replies, flush=True)
    alarm = getattr(signal, "alarm", lambda _: 0)
    for line in sys.stdin:
        a, b, seconds = json.loads(line)
        # With no handler this ends even a busy child whose parent is gone.
        alarm(math.ceil(seconds) + 1)
        try:
            reply = _compare(a, b)
        except Exception:  # The parser raises bare Exceptions, and sympy raises anything.
            reply = None, []
        alarm(0)
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
