"""The kinds of phrase that the labeller tells apart, each a bit, so that `term.kinds & (VERB | STATE)` is quick.

Each is named after the list that its phrases come from. `data/phrases.toml` explains the cues, and
`docs/vocabulary.md` the rest.
"""

BIT_OF_LIST: dict[str, int] = {}


def _bit(list_name: str) -> int:
    return BIT_OF_LIST.setdefault(list_name, 1 << len(BIT_OF_LIST))


DENIES_AFTER = _bit("denies_after")
DENIES_BEFORE = _bit("denies_before")
DENIES_EITHER = _bit("denies_either")
RESOLVES = _bit("resolves")
PARTLY = _bit("partly")
FUTURE = _bit("future")
DOUBTS_AFTER = _bit("doubts_after")
DOUBTS_BEFORE = _bit("doubts_before")
DOUBTS_EITHER = _bit("doubts_either")
DOUBTS_LIST = _bit("doubts_list")
ALTERNATIVE = _bit("alternatives")
EXCLUDES = _bit("excludes")
EXCLUDED = _bit("excluded")
UNABLE = _bit("unable")
SETS_ASIDE = _bit("sets_aside")
SETS_ASIDE_BEFORE = _bit("sets_aside_before")
PAST = _bit("past")
PAST_BEFORE = _bit("past_before")
GENERAL = _bit("general")
MIMIC = _bit("mimics")
NORMAL = _bit("normal")
ALL_CLEAR = _bit("all_clear")
BREAK = _bit("breaks")
AFFIRMS = _bit("affirms")
OPENER = _bit("openers")
VERB = _bit("verbs")
REPORTING = _bit("reporting")
STATE = _bit("states")
LINK = _bit("links")
PREPOSITION = _bit("prepositions")
CAUSE = _bit("causes")
DEFINITE = _bit("definite")
EVIDENCE = _bit("evidence")
ASPECT = _bit("aspects")
IDLE = _bit("idle")
CUE_LISTS = frozenset(BIT_OF_LIST)
"""The lists that a phrase file may have under `[cues]`."""

JOIN = _bit("joins")
IGNORED = _bit("ignore")
NOUN = _bit("nouns")
OTHER_SITE = _bit("other_sites")
FINDING = _bit("phrases") | _bit("implied_by") | _bit("suggested_by")
DENIAL_PHRASE = _bit("denials")
SUBJECT = _bit("subjects")
ABNORMAL = _bit("abnormal")
HEALTHY = _bit("healthy")
MEASUREMENT = _bit("measurement")
SIDE = _bit("side")
ZONE = _bit("zone")
SEVERITY = _bit("severity")
CHANGE = _bit("change")

# Groups that several modules use.
QUALIFIER = SIDE | ZONE | SEVERITY | CHANGE
DENIES = DENIES_AFTER | DENIES_EITHER
LOOKS_AHEAD = DENIES | DOUBTS_AFTER | DOUBTS_EITHER | SETS_ASIDE | EXCLUDES | UNABLE | RESOLVES
LOOKS_BACK = DENIES_BEFORE | DOUBTS_BEFORE | SETS_ASIDE_BEFORE | EXCLUDED | PAST_BEFORE
LEADS_ON = VERB | LINK | IDLE | AFFIRMS | REPORTING
"""What may stand between a cue and the thing that it is about: "does not *clearly appear to show* a fracture"."""
