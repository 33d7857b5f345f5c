"""Other tools' ways of finding leaks. Each takes reference texts and returns a test for one prompt.

python -m benchmarks.peers janitor EVALS PROMPTS      the janitor as a process of its own
python -m benchmarks.peers dedupe PROMPTS ROWS        likewise, a plain datasketch loop
"""

import contextlib
import io
import json
import re
import sys
from collections import defaultdict
from itertools import islice
from pathlib import Path


def _words(text):
    return re.findall(r"\w+", text.lower())


def _grams(words, size):
    return [tuple(words[i : i + size]) for i in range(len(words) - size + 1)]


def tulu(references):
    """Tulu 3's rule, reimplemented: shared 8-grams cover over half of one reference's tokens."""
    places, lengths = defaultdict(list), []
    for number, words in enumerate(map(_words, references)):
        lengths.append(len(words))
        for start, gram in enumerate(_grams(words, 8)):
            places[gram].append((number, start))

    def is_leak(prompt):
        covered = defaultdict(set)
        for gram in set(_grams(_words(prompt), 8)):
            for number, start in places.get(gram, ()):
                covered[number].update(range(start, start + 8))
        return any(2 * len(tokens) > lengths[number] for number, tokens in covered.items())

    return is_leak


def janitor(references):
    """lm-eval's 13-grams. Only detection runs, which is several times faster than its `clean`."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        from lm_eval.decontamination.janitor import Janitor, word_ngrams

    tool = Janitor(ngram_n=13)
    for text in references:
        tool.register_contaminant_python(text)
    return lambda prompt: (
        not tool.dirt_ngrams.isdisjoint(word_ngrams(tool.normalize_string(prompt), 13))
    )


def datatrove(references):
    """Its 12-gram filter. The indexer needs lighteval, so the index is filled here."""
    from datatrove.data import Document
    from datatrove.pipeline.decont import NGramsDecontFilter
    from datatrove.utils.text import ngrams, simplify_text

    tool = NGramsDecontFilter("memory://unused")
    tool._index_hashes = {
        tool.hash_func(" ".join(gram)): "evals"
        for text in references
        for gram in ngrams(
            tool.tokenizer.word_tokenize(simplify_text(text, tool.config.norm_config)), 12
        )
    }
    return lambda prompt: tool.filter(Document(prompt, "")) is not True


def _sketcher():
    from datasketch import MinHash

    blank = MinHash(num_perm=128)

    def sketch(text):
        made = blank.copy()
        made.update_batch([" ".join(gram).encode() for gram in _grams(_words(text), 3)])
        return made

    return sketch


def datasketch(references):
    """MinHash LSH over 3-grams, at 0.5."""
    from datasketch import MinHashLSH

    sketch, index = _sketcher(), MinHashLSH(threshold=0.5, num_perm=128)
    for number, made in enumerate(map(sketch, references)):
        if not made.is_empty():
            index.insert(number, made)
    return lambda prompt: bool(index.query(sketch(prompt)))


def semhash_scores(references, prompts, encoder):
    """Each prompt's similarity to its nearest reference, so that the best cut can be found."""
    from semhash import SemHash

    result = SemHash.from_records(references, model=encoder).deduplicate(prompts, threshold=0.6)
    scores = {found.record: found.score for found in result.filtered}
    return [scores.get(prompt, 0.0) for prompt in prompts]


def dedupe(prompts):
    """Keep a prompt unless the index proposes an earlier one. Nothing is confirmed."""
    from datasketch import MinHashLSH

    sketch, index, kept = _sketcher(), MinHashLSH(threshold=0.8, num_perm=128), 0
    for made in map(sketch, prompts):
        if not index.query(made):
            index.insert(kept, made)
            kept += 1
    return kept


def _column(path, name):
    with open(path, encoding="utf-8") as lines:
        yield from (json.loads(line)[name] for line in lines)


if __name__ == "__main__":
    if sys.argv[1] == "janitor":
        evals = sorted(Path(sys.argv[2]).glob("*.jsonl"))
        is_leak = janitor([text for path in evals for text in _column(path, "question")])
        print(sum(map(is_leak, _column(sys.argv[3], "prompt"))))
    else:
        print(dedupe(islice(_column(sys.argv[2], "prompt"), int(sys.argv[3]))))
