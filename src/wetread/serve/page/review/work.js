// The open study, and what the reader has made of it so far. Every other part of the review draws from here.

export const state = {
  study: null,
  /** `verdicts`, `sides`, `boxes`, `measurements`, `findings` and `impression`, as the server takes them. */
  work: null,
  /** The review's version and the study's revision that the work started from. */
  base: { version: 0, revision: 0 },
  savedAs: "",
  /** The vocabulary's findings, by name. */
  choices: new Map(),
};

const changes = new EventTarget();
/** Events: "loaded" when the work is replaced, "judged" when anything but its text changes, and "changed" for all. */
export const on = (name, listener) => changes.addEventListener(name, listener);

export function announce(...names) {
  for (const name of [...names, "changed"]) changes.dispatchEvent(new Event(name));
}

export const judgementOf = ({ verdicts = {}, sides = {}, boxes = [], measurements = [] }) =>
  structuredClone({ verdicts, sides, boxes, measurements });

export const workOf = (review) => ({
  ...judgementOf(review),
  findings: review.findings,
  impression: review.impression,
});

export const modelText = ({ report, caption }) => ({
  findings: report?.findings ?? caption ?? "",
  impression: report?.impression ?? "",
});

export const isChanged = () => state.study !== null && JSON.stringify(state.work) !== state.savedAs;

/** Starts on a study, from its latest review or else from the model's draft. */
export function load(study) {
  state.study = study;
  state.work = study && workOf(study.review ?? modelText(study.reading));
  state.base = { version: study?.review?.version ?? 0, revision: study?.revision };
  state.savedAs = JSON.stringify(state.work);
  announce("loaded");
}

const includes = (name) => state.choices.get(name)?.includes ?? [];

/** Sets a verdict, or takes it back if it is the same, and takes back any other that would contradict it. */
export function judge(name, verdict) {
  const { verdicts } = state.work;
  if (verdicts[name] === verdict) delete verdicts[name];
  else verdicts[name] = verdict;
  for (const [other, isThere] of Object.entries(verdicts)) {
    if (other !== name && name in verdicts && contradicts(name, verdict, other, isThere)) delete verdicts[other];
  }
  for (const { name: broader, is_sum } of state.choices.values()) {
    if (!is_sum || !verdicts[broader] || !includes(broader).every((one) => verdicts[one] === false)) continue;
    for (const taken of broader === name ? includes(broader) : [broader]) delete verdicts[taken];
  }
  dropMarksOfUnaccepted();
  announce("judged");
}

function contradicts(name, verdict, other, otherVerdict) {
  // A finding's other name, which only an older review holds, must not outlast a change to the finding.
  const { same_as } = state.choices.get(other) ?? {};
  if (same_as === name || includes(same_as).includes(name)) return true;
  if (verdict && otherVerdict) return state.choices.get(name)?.excludes.includes(other);
  if (verdict) return includes(other).includes(name);
  return otherVerdict && includes(name).includes(other);
}

function dropMarksOfUnaccepted() {
  const { work } = state;
  work.sides = Object.fromEntries(Object.entries(work.sides).filter(([name]) => work.verdicts[name]));
  work.boxes = work.boxes.filter((box) => work.verdicts[box.finding]);
}

/** Rejects each of these findings that has no verdict, unless an accepted finding implies it or may be it. */
export function rejectTheRest(names) {
  const { verdicts } = state.work;
  const isAccepted = (name) => verdicts[name] === true;
  const undecided = [...state.choices.values()]
    .filter(({ name, is_sum }) => is_sum && isAccepted(name) && !includes(name).some(isAccepted))
    .flatMap(({ name }) => includes(name));
  for (const name of names) {
    if (!undecided.includes(name)) verdicts[name] ??= includes(name).some(isAccepted);
  }
  announce("judged");
}
