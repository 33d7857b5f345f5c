"""A reward model that is a Python function of a prompt and a reply.

Nothing can show that a function is unchanged, since it may read any file or service. So its scores
serve a later run only if the user gives a `revision`, and only while its code and data look alike.
"""

import inspect
import math
import re
import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

from rewardsmith.errors import InputError, RewardsmithError, RunInterrupted
from rewardsmith.models import blocking, user_code
from rewardsmith.models.protocols import Exchange, as_dicts
from rewardsmith.models.remote.failures import RequestFailed, opening
from rewardsmith.models.rewards import RewardBackend
from rewardsmith.schemas.evaluation import Reward
from rewardsmith.schemas.rewards import UNNAMED, PinnedReward, RewardSpec
from rewardsmith.text.hashing import digest
from rewardsmith.text.size import likely_tokens


class FunctionReward(RewardBackend):
    if_constant = "Check the function"

    @staticmethod
    def pin(spec: RewardSpec, reference_revision: str | None = None) -> PinnedReward:
        function, name = _function_of(spec), spec.model.removeprefix(UNNAMED).removeprefix("py:")
        revision = f"run-{uuid.uuid4().hex[:16]}"
        if spec.revision:
            with suppress(Exception):  # what cannot be described is not reused
                revision = f"{spec.revision}+{digest(name, _fingerprint(function))[:16]}"
        spec = spec.holding(function)
        return PinnedReward(spec=spec, kind="function", name=name, revision=revision)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return _function_of(self.spec)

    @cached_property
    def _takes_history(self) -> bool:
        with suppress(ValueError, TypeError):  # a built-in may have no signature
            return "history" in inspect.signature(self._function).parameters
        return False

    def fill(self, exchanges: Sequence[Exchange]) -> int:
        """Calls a plain function in this thread, where it may use signals or its own event loop."""
        if any(map(inspect.iscoroutinefunction, (self._function, type(self._function).__call__))):
            return super().fill(exchanges)
        wanted = self.cache.missing(exchanges)
        for exchange in wanted:
            self.group.check()
            try:
                with self._running(exchange):
                    if inspect.iscoroutine(value := self._call(exchange)):
                        value = blocking.run(value)
            except RequestFailed as failure:
                raise self.error(failure, exchange) from failure
            self.cache.store_uncut(exchange, self._reward(value, exchange))
        return len(wanted)

    async def score(self, exchange: Exchange) -> Reward:
        with self._running(exchange):
            value = await self._call(exchange)
        return self._reward(value, exchange)

    def error(self, failure: RequestFailed, exchange: Exchange) -> RewardsmithError:
        return RunInterrupted(
            f"The reward function {self.pinned.name} failed on '{opening(exchange.prompt)}': "
            f"{failure}. Check what it connects to, and run the command again."
        )

    def _running(self, exchange: Exchange) -> Any:
        name, prompt = self.pinned.name, opening(exchange.prompt)
        return user_code.running(f"The reward function {name}", f"on '{prompt}'")

    def _call(self, exchange: Exchange) -> Any:
        if self._takes_history:
            history = as_dicts(exchange.history)
            return self._function(exchange.prompt, exchange.reply, history=history)
        return self._function(exchange.context, exchange.reply)

    def _reward(self, value: Any, exchange: Exchange) -> Reward:
        # A tensor of two numbers raises RuntimeError.
        with suppress(TypeError, ValueError, OverflowError, RuntimeError):
            if not isinstance(value, str | bytes) and math.isfinite(score := float(value)):
                return Reward(score, likely_tokens(exchange.context + exchange.reply))
        raise InputError(
            f"The reward function {self.pinned.name} returned {value!r:.60} for "
            f"'{opening(exchange.prompt)}'. Return one finite number."
        )


def _function_of(spec: RewardSpec) -> Callable[..., Any]:
    if spec.function is not None:
        return spec.function
    if spec.model.startswith(UNNAMED):
        raise InputError(
            "A reward function that is passed as an object runs only in the process that holds "
            "it. Put it in a module, and name it as py:MODULE:FUNCTION."
        )
    found: Callable[..., Any] = user_code.imported(spec.model)
    if not callable(found):
        raise InputError(f"{spec.model} is no function. Name one that takes (prompt, reply).")
    return found


def _fingerprint(function: object) -> str:
    """Returns a digest of the code as it is loaded, and of the values that it can reach."""
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    described, left = list[object](), [function]
    seen: dict[int, tuple[int, object]] = {}  # each is held, so that no other takes its id
    while left:
        if isinstance(value := left.pop(), str | bytes | int | float | None):
            described.append(repr(value))
        elif id(value) in seen:
            described.append(seen[id(value)][0])
        else:
            seen[id(value)] = len(seen), value
            left += (parts := _parts(value, partial(_is_users, package)))
            described.append([type(value).__name__, len(parts)])
    return digest(described)


def _is_users(package: str, module: object) -> bool:
    """Whether a module is in the function's own package, or is no installed library's."""
    top, file = str(module).partition(".")[0], getattr(sys.modules.get(str(module)), "__file__", "")
    is_installed = "site-packages" in str(file) or "dist-packages" in str(file)
    return top not in sys.stdlib_module_names and (top == package or not is_installed)


def _parts(value: Any, is_users: Callable[[object], bool]) -> list[object]:
    """Lists what a value is made of. A library's classes and functions go by their names."""
    match value:
        case dict() | MappingProxyType():
            return [part for item in value.items() for part in item]
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(value, key=repr)
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        case FunctionType():  # a library's decorator keeps the user's function in its closure
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            names = _names(value.__code__) if is_users(value.__globals__.get("__name__")) else ()
            used = {name: value.__globals__.get(name) for name in names}
            return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]
        case ModuleType():
            held = vars(value) if is_users(value.__name__) else {}
            return [value.__name__, {k: v for k, v in held.items() if not k.startswith("__")}]
        case type():
            held = dict(vars(value)) if is_users(value.__module__) else {}
            held.pop("__slotnames__", None)  # a cache, which `__getstate__` adds
            return [value.__qualname__, value.__bases__, held]
        case property():
            return [value.fget]
        case re.Pattern():
            return [value.pattern, value.flags]
        case np.ndarray():
            return [value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()]
        case _ if is_users(type(value).__module__):
            return [type(value), object.__getstate__(value)]
    return [re.sub(r" at 0x\w+", "", repr(value)), getattr(value, "__wrapped__", None)]


def _names(code: CodeType) -> list[str]:
    """Lists the global names that code may use, with those of the functions inside it."""
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for nested in inner for name in _names(nested))]


BACKEND = FunctionReward
