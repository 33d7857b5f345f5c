"""Chat models from the Hub or a folder."""

from rewardsmith.models import hub
from rewardsmith.models.transformers_generator import TransformersGenerator
from rewardsmith.schemas.models import ChatModel


def _generator(model: ChatModel) -> TransformersGenerator:
    return TransformersGenerator(hub.location(model.model), model.revision)


BACKEND = _generator
