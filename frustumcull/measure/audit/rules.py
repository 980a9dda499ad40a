"""The order of the rules that turn measured costs into findings."""

from frustumcull.measure.audit import mistakes, optimisations
from frustumcull.measure.audit.findings import Finding, shortlist
from frustumcull.measure.audit.suspects import Suspects

# Rules for causes run before rules for symptoms. A duplicate never shows, because its original
# wins the depth test, and a stray vertex gets an occluded object drawn.
_RULES = (
    mistakes.strays,
    mistakes.duplicates,
    mistakes.needless_blending,
    mistakes.sealed_in,
    optimisations.worth_splitting,
    optimisations.too_detailed,
    optimisations.drawn_but_unseen,
)


def apply_rules(suspects: Suspects) -> list[Finding]:
    """The findings. Afterwards, `suspects.unblamed` has the objects that are in none of them."""
    found = []
    for rule in _RULES:
        for finding in list(rule(suspects)):
            # A mesh that should be split may still be too heavy.
            if finding.kind != "merged":
                suspects.blame(finding.items)
            found.append(finding)
    for finding in found:
        suspects.unblamed[finding.objects] = False
    return shortlist(found)
