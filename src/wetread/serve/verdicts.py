"""What a reader's verdicts on findings imply for related findings."""

from collections.abc import Mapping

from wetread.vocabulary import Vocabulary


def implied(verdicts: Mapping[str, bool], vocabulary: Vocabulary) -> dict[str, bool]:
    """Complete the verdicts: a finding brings its broader ones, and a rejection covers the narrower ones.

    A class that is accepted rejects the classes that it excludes.
    """
    labels = vocabulary.with_parents(verdicts)
    for broader, narrower in vocabulary.children.items():
        if labels.get(broader) is False:
            labels |= dict.fromkeys(narrower, False)
    for classes in vocabulary.exclusive:
        if any(map(labels.get, classes)):
            labels = dict.fromkeys(classes, False) | labels
    return labels


def contradiction(verdicts: Mapping[str, bool], vocabulary: Vocabulary) -> str | None:
    """Say how the verdicts contradict each other, or return None if they do not."""
    for name, is_there in verdicts.items():
        rejected = [broader for broader in vocabulary.ancestors(name) if verdicts.get(broader) is False]
        if is_there and rejected:
            return f"{name} is accepted, but {rejected[0]}, which includes it, is rejected"
        narrower = vocabulary.children.get(name, ())
        if is_there and vocabulary[name].sum_of_children and all(verdicts.get(one) is False for one in narrower):
            return f"{name} is accepted, but all that it includes is rejected"
    labels = implied(verdicts, vocabulary)
    for other_name, name in vocabulary.stand_ins.items():
        if labels.get(name) and labels.get(other_name) is False:
            return f"{name} is accepted, but {other_name}, which is another name for it, is rejected"
    for classes in vocabulary.exclusive:
        if len(accepted := [name for name in classes if verdicts.get(name)]) > 1:
            return f"{accepted[0]} and {accepted[1]} exclude each other"
    return None
