"""Picks the one twin that an answer gets."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rewardsmith.models.encoders import ENGLISH, MULTILINGUAL, encoder
from rewardsmith.models.vector_cache import CachedEncoder
from rewardsmith.needles.kinds.base import InsertedKind, TwinRequest
from rewardsmith.needles.settings import NeedleGrid
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Drop, Twin
from rewardsmith.text.hashing import Draws, text_id
from rewardsmith.text.language import likely_language


@dataclass
class TwinChooser:
    grid: NeedleGrid
    seed: int
    cache_root: str | None = None
    writer: ChatModel | None = None
    judges: Sequence[ChatModel] = ()
    _encoders: dict[str, CachedEncoder] = field(default_factory=dict)

    @property
    def embedded(self) -> int:
        return sum(used.embedded for used in self._encoders.values())

    async def choose(self, prompt: str, answer: str) -> Twin | Drop:
        """Draws a kind and asks it for a twin. If it has none, another takes its place."""
        request, kinds = self._request(prompt, answer), self._weighted_kinds()
        while kinds:
            kind = request.draws.pick(kinds)
            if twin := await kind.write(request):
                return twin
            kinds = [other for other in kinds if other is not kind]
        return Drop("no_confirmed_twin")

    def unwritten(self, prompt: str, answer: str) -> Twin:
        """Picks a twin as `choose` does, for a grid in which no kind needs a writer."""
        request = self._request(prompt, answer)
        return request.draws.pick(self._weighted_kinds()).twin(request)

    def _weighted_kinds(self) -> list[InsertedKind]:
        return [kind for kind in self.grid.inserted for _ in range(kind.weight)]

    def _request(self, prompt: str, answer: str) -> TwinRequest:
        draws, language = Draws(self.seed, text_id(answer), "twin"), likely_language(answer)
        name = ENGLISH if language == "en" else MULTILINGUAL
        if name not in self._encoders:
            self._encoders[name] = encoder(name, [*filter(None, [self.cache_root])])
        embed, tokenizer = self._encoders[name].encode, self.grid.tokenizer
        return TwinRequest(
            prompt, answer, language, draws, tokenizer, embed, self.writer, self.judges
        )
