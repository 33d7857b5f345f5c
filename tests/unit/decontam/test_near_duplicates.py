"""The MinHash check."""

import pytest

from rewardsmith import Reference
from rewardsmith.decontam.catalogue import of_references
from rewardsmith.decontam.detector import Scanner
from tests.support.files import words


@pytest.mark.parametrize(("shift", "jaccard"), [(10, 0.8), (13, 0.7476), (30, None)])
def test_minhash_reports_the_exact_jaccard(shift, jaccard):
    """92 words make 90 shingles."""
    vocabulary = words(130)
    scanner = Scanner(of_references([Reference(eval="e", id="0", text=" ".join(vocabulary[:92]))]))

    evidence = scanner.scan([" ".join(vocabulary[shift : shift + 92])], "lexical").evidence[0]

    assert [match.score for match in evidence if match.method == "minhash"] == (
        [jaccard] if jaccard else []
    )
