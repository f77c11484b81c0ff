"""The bodies of the API's requests and responses, from which `/docs` is made."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from wetread.domain import PriorityLevel, Side, Status
from wetread.serve.store.listing import ReviewState

Name = Annotated[str, Field(max_length=100)]
Text = Annotated[str, Field(max_length=20_000)]
Share = Annotated[float, Field(ge=0, le=1)]
Coordinate = Annotated[float, Field(allow_inf_nan=False)]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str
    model: str | None = Field(description="The model's fingerprint. A blinded server does not say.")
    index: bool = Field(description="Whether there is an index to search.")
    blinded: bool
    can_send: bool = Field(description="Whether a review can be sent to a PACS.")
    most_upload_bytes: int
    unread: int = Field(description="Studies that wait to be read.")
    undelivered: int = Field(description="Results that wait to be sent.")


class Added(BaseModel):
    id: str
    key: str | None = Field(description="Null if no image of it could be read.")
    reason: str | None = Field(description="Why not.")
    unreadable: list[str] = Field(description="Its files that could not be read, each with the reason.")


class Summary(BaseModel):
    title: str = Field(description="The patient's name and ID and the study's date, or else its id.")
    status: Status
    text: str | None = Field(description="The caption's first sentence, or why the study was not read.")
    present: list[str] = Field(description="The reader's findings once it is reviewed; until then the model's.")
    flagged: list[str]
    is_limited: bool


class Entry(BaseModel):
    key: str
    id: str
    patient_name: str
    patient_id: str
    accession_number: str
    date: str = Field(description="YYYY-MM-DD, or empty.")
    arrived: float = Field(description="In seconds since 1970.")
    level: PriorityLevel | None
    priority: float = Field(description="What the list is sorted by: 0, 1 or 2 for the level, plus a probability.")
    state: ReviewState
    is_reviewed: bool
    is_outdated: bool = Field(description="Whether it was read by another model, or with other options.")
    summary: Summary


class Box(BaseModel):
    finding: Name
    file: str
    frame: int = 0
    box: tuple[Share, Share, Share, Share] = Field(description="x, y, width and height, as shares of the image's size.")


class Remeasured(BaseModel):
    name: Name
    value: Coordinate
    file: str
    frame: int = 0
    lines: list[tuple[Coordinate, Coordinate, Coordinate, Coordinate]] = Field(description="In source pixels.")


class Judgement(BaseModel):
    verdicts: dict[str, bool] = Field(description="By finding: true if it is there, false if it is not.")
    sides: dict[str, Side] = Field({}, description="The patient's side, for accepted findings.")
    boxes: list[Box] = []
    measurements: list[Remeasured] = Field([], description="The measurements whose lines the reader moved.")


class Draft(BaseModel):
    findings: Text
    impression: Text = ""


class JudgedText(Draft, Judgement):
    pass


class NewReview(JudgedText):
    version: int = Field(description="Of the review that you started from, or 0.")
    revision: int = Field(description="Of the study that you saw.")
    reviewer: Name = ""


class Review(JudgedText):
    version: int
    revision: int = Field(description="Of the study that the reviewer saw.")
    reviewer: str
    saved: float = Field(description="In seconds since 1970.")


class Saved(BaseModel):
    version: int


class Picture(BaseModel):
    file: str
    frame: int
    view: str = Field("", description="Such as PA or LL, if the header says.")
    is_slice: bool = Field(False, description="Whether it is one of a stack or a cine.")


class SecondRead(BaseModel):
    report: str
    disagreements: list[str] = Field(description="As `wetread check` words them.")


class Study(Entry):
    title: str
    birth_date: str
    sex: str
    revision: int = Field(description="It grows when files are added.")
    is_receiving: bool = Field(description="Whether more files have arrived, which are not read yet.")
    reading: dict[str, Any] = Field(description="As `POST /api/read` gives it, with evidence.")
    pictures: list[Picture]
    review: Review | None
    others: list[Entry] = Field(description="The patient's other studies, the newest first.")
    second_read: SecondRead | None


class Changes(BaseModel):
    token: str = Field(description="It changes whenever the worklist does.")
    counts: dict[str, int] = Field(description="By the values of `show`, and `outdated`.")


class FindingChoice(BaseModel):
    name: str
    includes: list[str] = Field(description="Its narrower findings.")
    is_sum: bool = Field(description="Whether it means only that one of those is there.")
    same_as: str | None = Field(description="The finding for which this is another name.")
    excludes: list[str]
    has_side: bool


class Pair(BaseModel):
    pair: str
    texts: tuple[str, str]
    pictures: list[Picture]
    judged: int = Field(description="How many pairs this reader has judged.")


class Tally(BaseModel):
    rival_name: str
    model: int
    rival: int
    neither: int
    p: float = Field(description="Of a two-sided sign test, without the ties.")
