"""The built-in sentence encoders, for modules that do not open them with `encoders.encoder`."""

from rewardsmith.models import backends
from rewardsmith.models.encoders import ENGLISH as ENGLISH
from rewardsmith.models.encoders import MULTILINGUAL as MULTILINGUAL
from rewardsmith.models.protocols import EncoderBackend


def SentenceEncoder(name: str) -> EncoderBackend:
    backend: EncoderBackend = backends.find("encoder", "hf")(name)
    return backend
