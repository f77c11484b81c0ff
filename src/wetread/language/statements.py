"""Reading a draft's sentence back: all that it claims, or that it cannot be vouched for.

The labeller passes over words that it does not know, which is right for reports and wrong for drafts: "the trachea is
deviated" names no finding and still claims something. So here every word must be accounted for.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

from wetread.language.assertions import SentenceReader
from wetread.language.lexicon import Lexicon
from wetread.language.phrases import keys_of
from wetread.vocabulary import chest

_LUNGS = ("lung_opacity", "atelectasis", "edema", "nodule_or_mass")
_PLEURA = ("pleural_effusion", "pneumothorax")
_INFLATION = ("hyperinflation", "low_lung_volumes")
_ACUTE = ("cardiomegaly", *_LUNGS, *_PLEURA)
# To call an organ normal denies the first findings, which the model must assess, and the second, if it does.
_ORGANS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "heart cardiac cardio": (("cardiomegaly",), ()),
    "mediastinum mediastinal": (("enlarged_cardiomediastinum",), ("hernia", "mass")),
    "cardiomediastinal": (("cardiomegaly", "enlarged_cardiomediastinum"), ("hernia", "mass")),
    "aorta aortic": (("aortic_change",), ()),
    "lungs": (_LUNGS, ("granuloma", "fibrosis", "lung_lesion")),
    "vascularity vasculature vascular vessels": (("edema",), ()),
    "inflated expanded aerated volumes": (_INFLATION, ()),
    "pleura pleural": (_PLEURA, ("pleural_thickening", "pleural_other")),
    "bones bony osseous skeletal": (("fracture",), ("degenerative_change",)),
    "cardiopulmonary chest": (_ACUTE, tuple(chest().cuis)),
}
_COVERS = {key: covered for words, covered in _ORGANS.items() for key in keys_of(words)}
_SOUND = frozenset(keys_of("normal normally unremarkable clear intact well"))
_UNSOUND = frozenset(keys_of("abnormality abnormalities findings disease process"))
_ONLY_ACUTE = frozenset({"acute", "active", "intact"})
_NEUTRAL = frozenset(
    keys_of(
        "a an the there is are appear appears of for in and or , any both with within limits seen identified noted "
        "present demonstrated evident show evidence findings visible visualized definite typical size contour "
        "silhouette configuration appearance structures spaces pulmonary pleural lung focal areas airspace air space "
        "alveolar changes disease thorax acute active grossly specifically to suggest"
    )
)
_SITES = {"degenerative_change": frozenset(keys_of("spine thoracic")), "granuloma": frozenset({"calcified"})}
# Cues and phrases that the labeller knows, but that speak of the past, a degree, a side or a kind of disease.
_BORROWED = frozenset(
    keys_of(
        "resolved resolution cleared clearing removed removal withdrawn longer interval since now remain otherwise top "
        "upper high borderline large small increased decreased left right middle lower likely probable probably "
        "copd obstructive hemothorax hydrothorax hydropneumothorax hemopneumothorax hiatal diaphragmatic apical"
    )
)
# Each of these covers several things, and a report names the one that its patient had.
_UMBRELLAS = frozenset({"support_devices", "aortic_change", "lung_lesion", "pleural_other"})
_CUES = frozenset({"normal", "denies_after", "denies_before", "doubts_after"})


@dataclass(frozen=True)
class Statement:
    affirms: frozenset[str] = frozenset()
    doubts: frozenset[str] = frozenset()
    denies: frozenset[str] = frozenset()
    sweeps: frozenset[str] = frozenset()
    """Findings that it neither names nor needs assessed, but that would make it untrue."""
    topics: frozenset[str] = frozenset()
    """The findings and organs that it names. Two sentences that share one repeat each other."""
    is_sweeping: bool = False
    """Whether it calls a whole organ normal."""

    @property
    def positive(self) -> frozenset[str]:
        return self.affirms | self.doubts

    def __str__(self) -> str:
        parts = {"present": self.affirms, "possible": self.doubts, "absent": self.denies}
        return ", ".join(f"{name} {state}" for state, names in parts.items() for name in sorted(names))


@cache
def _lexicon() -> Lexicon:
    return Lexicon()


@lru_cache(maxsize=2**14)
def read_statement(sentence: str, *, strict: bool = True) -> Statement | None:
    """None for a sentence that claims nothing, or anything other than the state of findings.

    If not `strict`, words that cannot be vouched for are passed over.

    >>> sorted(read_statement("The heart and pulmonary vasculature are normal.").denies)
    ['cardiomegaly', 'edema']
    >>> read_statement("Small left effusion."), read_statement("The trachea is midline.")
    (None, None)
    """
    keys = keys_of(sentence)
    if not keys or (strict and (_BORROWED.intersection(keys) or ("both" in keys and keys[:2] != ["both", "lung"]))):
        return None
    states: dict[str, set[str]] = {"present": set(), "uncertain": set(), "absent": set()}
    named: set[int] = set()
    for said in SentenceReader(keys, _lexicon()).assertions():
        states[said.state].add(said.finding)
        named.update(range(*said.words) if said.state != "absent" else ())
    positive, denies = states["present"] | states["uncertain"], states["absent"]
    known: set[int] = set()
    organs = set(range(len(keys))) - named
    spelt_out: set[str] = set()
    for start, end, roles in _lexicon().index.find(keys):
        if any(role.kind in _CUES or role.value in positive | denies for role in roles):
            known.update(range(start, end))
        if names := {role.value for role in roles if role.kind == "phrases"}:
            organs.difference_update(range(start, end))
            spelt_out |= names
        spelt_out.update(role.value for role in roles if role.kind == "subjects")

    is_denial = bool({"no", "without", "negative"}.intersection(keys))
    is_sound = not _SOUND.isdisjoint(keys) and "not" not in keys
    is_sweeping = is_sound or (is_denial and not denies and not _UNSOUND.isdisjoint(keys))
    allowed = _NEUTRAL.union(*(_SITES.get(name, ()) for name in positive | denies))
    if is_sweeping:
        allowed = allowed | _SOUND | _COVERS.keys() | (_UNSOUND if is_denial else frozenset())
    if strict and any(place not in known and key not in allowed for place, key in enumerate(keys)):
        return None

    sweeps: set[str] = set()
    topics = positive | {chest().parents.get(name, name) for name in spelt_out & denies}
    words = [keys[place] for place in sorted(organs)] if is_sweeping else []
    for key in words:
        # "The lungs are normally inflated" speaks of their size alone.
        if key == "lung" and "clear" not in words and _INFLATION in (_COVERS.get(w, ((),))[0] for w in words):
            continue
        needed, implied = _COVERS.get(key, ((), ()))
        denies.update(needed)
        topics.update(("lungs",) if needed == _LUNGS else () if needed == _ACUTE else needed)
        sweeps.update(set(implied) - (chest().chronic if _ONLY_ACUTE.intersection(keys) else set()))
    if "lung" in keys[:2] and "lung_opacity" in topics - positive:
        topics.add("lungs")
    sweeps.update(narrower for name in denies for narrower in chest().children.get(name, ()))
    if not positive | denies or (strict and positive & (_UMBRELLAS | denies | sweeps)):
        return None
    return Statement(
        affirms=frozenset(states["present"]),
        doubts=frozenset(states["uncertain"]),
        denies=frozenset(denies),
        sweeps=frozenset(sweeps - denies),
        topics=frozenset(topics),
        is_sweeping=any(key in _COVERS for key in words),
    )
