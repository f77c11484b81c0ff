"""The body region and the view that a caption names, and whether a concept's name is plain anatomy."""

import re

from wetread.domain import concepts

_REGION_WORDS = {
    concepts.HEAD: "head(?! of)(?<!femoral head)(?<!humeral head)(?<!radial head)(?<!pancreatic head)|brain|cerebr\\w+"
    "|cerebell\\w+|(?:intra)?crani(?:al|um)|skull|orbit\\w*|(?:maxillary|frontal|sphenoid|ethmoid|paranasal) sinus\\w*"
    "|mandib\\w+|maxill\\w+|nasal|tooth|teeth|(?:pre)?molars?|incisors?|dental|panoramic|orthopantomo\\w+|periapical"
    "|pituitary|sella\\w*|temporal|parietal lobe|frontal lobe|occipital|thalam\\w+|pons|basal ganglia|white matter"
    "|corpus callosum|subdural|subarachnoid|flair|eye|mastoid|cochle\\w+|facial|lateral ventricles?",
    concepts.NECK: "(?<!femoral )neck(?! of)|thyroid|laryn\\w+|\\w*pharyn\\w+|parotid|submandibular|hyoid"
    "|jugular|carotid",
    concepts.CHEST: "chest|thorax|cxr|lungs?|pulmonary|pleura\\w*|mediastin\\w+"
    "|pneumothorax|hemithorax|heart|cardiac"
    "|coronary|echocardio\\w+|pericardi\\w+|myocardi\\w+|(?:left|right) (?:ventric|atri)\\w+|mitral|tricuspid"
    "|aortic (?:arch|valve|root)|ascending aorta|(?:upper|middle|lower) lobes?|bronch\\w+|hilar|ribs?|stern(?:um|al)",
    concepts.BREAST: "breasts?|mammo\\w+",
    concepts.ABDOMEN: "abdom\\w+|liver|hepat\\w+|spleen|splenic|pancrea\\w+|kidneys?"
    "|renal|adrenal|gall ?bladder|biliary"
    "|bile|cholangi\\w+|stomach|gastric"
    "|duoden\\w+|jejun\\w+|ile(?:um|al)|bowel|colon\\w*|append\\w+|mesenter\\w+"
    "|\\w*peritone\\w+|ascites|portal|celiac|hydronephrosis",
    concepts.PELVIS: "(?<!renal )pelvi[sc]|(?<!gall )bladder|uter\\w+|ovar\\w+|adnex\\w+|prostat\\w+|rect(?:um|al)"
    "|\\w*vagin\\w+|endometri\\w+|cervix|testi\\w+|scrot\\w+|urethra\\w*|pubi[sc]|sacroiliac",
    concepts.SPINE: "spine|spinal|vertebra[el]?(?! arter)|lumbar|lumbosacral|disc|scoliosis|[cl][1-7]|pedicle",
    concepts.ARM: "shoulder|humer\\w+|elbow|forearm|radius|ulna\\w*|wrist|hands?|fingers?|thumb|\\w*carp\\w+|scaphoid"
    "|clavicle|scapula\\w*|glenoid|supraspinatus|arm",
    concepts.LEG: "hips?|femur|femoral|acetabul\\w+|thigh|knees?|patell\\w+|tibia\\w*|fibula\\w*|legs?|ankle|foot|feet"
    "|calcane\\w+|talus|\\w*tars\\w+|toes?|menisc\\w+|cruciate|poplite\\w+",
}
_PLANE_WORDS = {
    concepts.AXIAL: "(?:trans)?axial|transverse (?:view|section|plane|image|slice|ct|t[12])",
    concepts.CORONAL: "coronal",
    concepts.SAGITTAL: "(?:mid|para)?sagg?itt?al",
}
_PROJECTION_WORDS = {
    concepts.AP: "antero-?posterior|anterior-posterior|ap",
    concepts.PA: "postero-?anterior|posterior-anterior|pa",
    concepts.SAGITTAL: "^(?:\\w+ )?lateral"
    "|lateral (?:\\w+ ){0,2}(?:view|radiograph|x-?ray|projection|film|cephalo)\\w*",
}
_CHEST_FILM = re.compile(
    r"\bchest[ -](?:plain )?(?:x[- ]?ray|radiogra|roentgen|film)|\bcxr\b|(?:ray|graph) of (?:the )?chest"
)

# A concept is anatomy only if every word of its name is here, so an unknown name counts as possible disease.
_ANATOMY_WORDS = frozenset(
    """
    structure structures of the body entire region and left right upper lower middle anterior posterior superior
    inferior medial lateral common internal external main ascending descending transverse small large proximal distal
    branch lobe wall cavity canal space surface parenchyma field segment tail head neck bone bones joint capsule soft
    tissue muscle tendon ligament artery arteries vein veins vessel vessels nerve gland duct tract brain stem cerebral
    cerebellum cerebellar cortex white gray matter frontal temporal parietal occipital thalamus pons corpus callosum
    basal ganglia pituitary ventricle ventricles ventricular fourth third cranium skull mandible maxilla maxillary
    sinus nasal ocular orbit eye tooth permanent premolar molar incisor thyroid trachea larynx pharynx esophagus
    carotid jugular chest thoracic lung lungs pulmonary bronchi bronchus pleura pleural mediastinum respiratory
    diaphragm heart atrium atrial coronary circumflex valve mitral tricuspid aortic aorta arch vena cava myocardium
    pericardium septum rib sternum clavicle scapula breast abdomen abdominal liver hepatic portal bile gallbladder
    spleen splenic pancreas pancreatic stomach duodenum jejunum ileum intestines colon sigmoid cecum appendix rectum
    celiac mesenteric mesentery peritoneum kidney renal adrenal ureter urinary bladder urethra uterus ovary prostate
    testis vagina pelvis pelvic iliac sacral sacrum spinal cord spine cervical lumbar vertebra vertebral column
    intervertebral disc shoulder humerus elbow radius ulna wrist hand hip femur femoral acetabulum knee patella tibia
    fibula ankle foot extremity
    """.split()  # noqa: SIM905
)


def region_named(caption: str) -> str | None:
    """Return the region that a caption mentions more often than any other."""
    return _most_named(_REGION_WORDS, caption)


def view_named(caption: str, modality: str | None) -> str | None:
    """Return the projection or plane that a caption mentions most, as its modality allows."""
    words = {concepts.XRAY: _PROJECTION_WORDS, **dict.fromkeys(concepts.SLICED, _PLANE_WORDS)}.get(modality or "")
    return _most_named(words, caption) if words else None


def names_chest_film(caption: str) -> bool:
    """Whether a caption calls its image a chest radiograph."""
    return bool(_CHEST_FILM.search(caption.lower()))


def is_anatomy(concept_name: str) -> bool:
    """Whether a concept's name is only anatomy, and so states no disease."""
    words = re.findall(r"[a-z0-9]+", concept_name.lower())
    return bool(words) and _ANATOMY_WORDS.issuperset(words)


def _most_named(words: dict[str, str], caption: str) -> str | None:
    counts = ((len(re.findall(rf"\b(?:{pattern})\b", caption.lower())), cui) for cui, pattern in words.items())
    (most, cui), (second, _), *_ = sorted(counts, reverse=True)
    return cui if most > second else None
