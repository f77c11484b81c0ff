"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import wetread.domain
from wetread.domain import devices

Data = Annotated[Path, typer.Argument(help="A collection's folder, or your own CSV or JSONL.")]
ModelFolder = Annotated[Path | None, typer.Option("--model", help="A bundle's folder. Default: the starter.")]
ModelFolders = Annotated[
    list[Path] | None,
    typer.Option("--model", help="A bundle's folder or an outside model's TOML file; several make an ensemble."),
]
WriterFile = Annotated[
    Path | None, typer.Option("--writer", help="An outside writer's TOML file. Its text is checked like any other.")
]
Device = Annotated[devices.Device, typer.Option(help="auto takes a GPU if one can be used; cuda insists on it.")]
Engine = Annotated[
    Literal["local", "ray"], typer.Option(help="ray uses RAY_ADDRESS's cluster, or else starts its own.")
]
Sources = Annotated[list[str], typer.Argument(help="Images, folders, a CSV of id,path, or a DICOMweb address.")]
TemplateFile = Annotated[Path | None, typer.Option("--template", help="Your sections, wording and advice, as TOML.")]
StoreFolder = Annotated[Path | None, typer.Option("--store", help="The worklist's folder. Default: in your user data.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key of the recipe.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", help="Default: standard output.")]
BundleOutput = Annotated[Path, typer.Option("--output", "-o", help="The folder for the bundle.")]
Deidentify = Annotated[
    bool,
    typer.Option(
        "--deidentify", help="Give keyed pseudonyms, and leave out paths, UIDs, dates, header text, reports and images."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print everything, as one JSON object.")]
Point = Annotated[
    wetread.domain.OperatingPoint, typer.Option(help="Balanced decides every finding, and is for benchmarks.")
]
Raw = Annotated[bool, typer.Option("--raw", help="Give a neural writer's text unchecked. It can be false.")]
Phrases = Annotated[
    list[Path] | None, typer.Option(help="Your own phrases: TOML for findings; cui,name or MRCONSO.RRF for concepts.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=HEADING", help='Name a column of your table, as in report="Report Text".'),
]
VocabularyFile = Annotated[
    Path | None, typer.Option("--vocabulary", help="A TOML file that defines the findings. Default: the chest's.")
]
Metrics = Annotated[
    str | None,
    typer.Option(
        help="Text scores, by commas. Default: bleu,rouge,meteor,cider,keywords,clinical. "
        "With the train extra also bertscore, bleurt, similarity and factuality, each as NAME or NAME=MODEL. "
        "With RadEval also radgraph, chexbert, green, ratescore and radcliq. Your own as MODULE:FUNCTION."
    ),
]
CasesFile = Annotated[Path | None, typer.Option("--cases", help="Also write each case's scores, as CSV.")]
WordNet = Annotated[Path | None, typer.Option(help="A folder of WordNet's database files, for METEOR's synonyms.")]
