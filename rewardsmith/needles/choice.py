"""Picks the one twin that an answer gets."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rewardsmith.models.encoders import ENGLISH, MULTILINGUAL, encoder
from rewardsmith.models.vector_cache import CachedEncoder
from rewardsmith.needles.kinds.base import TwinRequest
from rewardsmith.needles.settings import NeedleGrid
from rewardsmith.schemas.haystacks import Haystack
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Drop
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

    async def with_twin(self, haystack: Haystack) -> Haystack:
        """Draws a kind and asks it for a twin. If it has none, another takes its place."""
        if haystack.drop or not self.grid.inserted:
            return haystack
        request = self._request(haystack.text, haystack.answer)
        kinds = [kind for kind in self.grid.inserted for _ in range(kind.weight)]
        while kinds:
            kind = request.draws.pick(kinds)
            if twin := await kind.twin(request):
                return replace(haystack, twin=twin)
            kinds = [other for other in kinds if other is not kind]
        return replace(haystack, drop=Drop("no_confirmed_twin"))

    def _request(self, prompt: str, answer: str) -> TwinRequest:
        draws, language = Draws(self.seed, text_id(answer), "twin"), likely_language(answer)
        name = ENGLISH if language == "en" else MULTILINGUAL
        if name not in self._encoders:
            self._encoders[name] = encoder(name, [*filter(None, [self.cache_root])])
        embed, tokenizer = self._encoders[name].encode, self.grid.tokenizer
        return TwinRequest(
            prompt, answer, language, draws, tokenizer, embed, self.writer, self.judges
        )
