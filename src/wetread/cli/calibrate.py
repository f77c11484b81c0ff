"""`wetread calibrate`"""

import wetread.api
from wetread.cli.options import BundleOutput, Columns, Data, ModelFolder, Phrases, VocabularyFile
from wetread.cli.output import print_bundle


def calibrate(
    data: Data,
    output: BundleOutput,
    model: ModelFolder = None,
    columns: Columns = None,
    vocabulary: VocabularyFile = None,
    phrases: Phrases = None,
) -> None:
    """Refit a model's probabilities and thresholds on your own labelled data, less its test split."""
    print_bundle(
        wetread.api.calibrate(
            data, output=output, model=model, columns=columns, vocabulary=vocabulary, phrases=phrases or ()
        ).manifest,
        output,
    )
