"""The base of all settings, and short messages for those that are wrong."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from rewardsmith.errors import InputError, choices

# YAML reads `field: 0` and `revision: 1` as numbers.
NUMBER_AS_TEXT = BeforeValidator(lambda value: str(value) if type(value) is int else value)
Text = Annotated[str, NUMBER_AS_TEXT]


class Settings(BaseModel):
    """Frozen settings that refuse a key they do not know."""

    model_config = ConfigDict(extra="forbid", frozen=True, protected_namespaces=())

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(f"unknown key '{key}'. {choices(str(key), known)}")
        return given


S = TypeVar("S", bound=Settings)


def describe(error: ValidationError) -> str:
    """Lists validation problems by key, a line each."""
    lines = []
    for problem in [p for p in error.errors() if p["type"] != "default_factory_not_called"][:5]:
        key = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            message = "this key is required; add it"
        elif problem["type"] != "value_error" and not isinstance(problem["input"], dict | list):
            message += f", not {problem['input']!r}"
        lines.append(f"{key.lstrip('.')}: {message}" if key else message)
    # A list that lost its only entry to an error is also reported as too short.
    return "\n".join(lines[:1] + [line for line in lines[1:] if "after validation" not in line])


def validated(settings: type[S], **given: object) -> S:
    """Makes settings from a function's arguments, where None stands for the default."""
    try:
        return settings.model_validate(
            {key: value for key, value in given.items() if value is not None}
        )
    except ValidationError as error:
        raise InputError(describe(error)) from error
