"""A recipe's licence, in the only words that the Hub accepts."""

import re

# As the Hub listed them when it refused a card in May 2026. Any other value fails the commit.
_LISTED = """
    afl-3.0 agpl-3.0 apache-2.0 apple-amlr apple-ascl artistic-2.0 bigcode-openrail-m
    bigscience-bloom-rail-1.0 bigscience-openrail-m bsd bsd-2-clause bsd-3-clause
    bsd-3-clause-clear bsl-1.0 c-uda cc cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-nc-2.0
    cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0
    cc-by-nc-sa-4.0 cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0
    cdla-permissive-2.0 cdla-sharing-1.0 creativeml-openrail-m deepfloyd-if-license ecl-2.0
    epl-1.0 epl-2.0 etalab-2.0 eupl-1.1 eupl-1.2 fair-noncommercial-research-license gemma gfdl
    gpl gpl-2.0 gpl-3.0 grok2-community h-research intel-research isc lgpl lgpl-2.1 lgpl-3.0
    lgpl-lr llama2 llama3 llama3.1 llama3.2 llama3.3 llama4 lppl-1.3c mit mpl-2.0 ms-pl ncsa
    odbl odc-by ofl-1.1 openmdw-1.0 openrail openrail++ osl-3.0 other pddl postgresql unknown
    unlicense wtfpl zlib
"""
IDENTIFIERS = frozenset(_LISTED.split())
_SPELLINGS = {
    "apache-2": "apache-2.0",
    "apache2": "apache-2.0",
    "c-uda-1.0": "c-uda",
    "cc0": "cc0-1.0",
    "gfdl-1.1": "gfdl",
    "gfdl-1.2": "gfdl",
    "gfdl-1.3": "gfdl",
    "odbl-1.0": "odbl",
    "odc-by-1.0": "odc-by",
    "pddl-1.0": "pddl",
}


def _slug(name: str) -> str:
    """The Hub holds `license_name` to the pattern [a-z0-9-.]+."""
    if any(sign.isalpha() and not sign.isascii() for sign in name):
        return ""  # what is left could pass for another licence
    return re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-.")


def hub_license(stated: str, name: str = "") -> dict[str, str]:
    """`name` is what the author calls a licence that the Hub does not list."""
    spelt = re.sub(r"[\s_,]+", "-", stated.strip().lower()) or "other"
    bare = re.sub(r"-(licen[cs]e|version)\b|(-only|-or-later|\+)$", "", spelt)
    identifier = spelt if spelt in IDENTIFIERS else _SPELLINGS.get(bare, bare)
    if identifier in IDENTIFIERS and not (identifier == "other" and name):
        return {"license": identifier}
    return {"license": "other", "license_name": _slug(name or stated) or "custom"}
