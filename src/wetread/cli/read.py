"""`wetread read`"""

from typing import Annotated

import typer

import wetread
from wetread.cli.options import (
    Deidentify,
    Device,
    Engine,
    ModelFolders,
    Output,
    Point,
    Raw,
    Sources,
    TemplateFile,
    WriterFile,
)
from wetread.cli.output import say


def read(
    paths: Sources,
    model: ModelFolders = None,
    writer: WriterFile = None,
    format_name: Annotated[str, typer.Option("--format", help=", ".join(wetread.FORMATS))] = "text",
    output: Output = None,
    per_image: Annotated[bool, typer.Option("--per-image", help="Read each file alone.")] = False,
    operating_point: Point = "cautious",
    explain: Annotated[bool, typer.Option("--explain", help="Add heat maps, boxes and outlines.")] = False,
    raw: Raw = False,
    template: TemplateFile = None,
    age: Annotated[str | None, typer.Option(help="In years, or like 3M. Default: the header's.")] = None,
    sex: Annotated[str | None, typer.Option(help="female, male or other. Default: the header's.")] = None,
    indication: Annotated[str | None, typer.Option(help="Why the study was done. Default: the header's.")] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEYWORDS", help="DICOM attributes to add, such as AccessionNumber,StudyDate."),
    ] = None,
    deidentify: Deidentify = False,
    device: Device = "auto",
    engine: Engine = "local",
) -> None:
    """Read images: concepts and a caption for each, and findings and a draft report for chest films."""
    summary = wetread.read_to(
        *paths,
        output=output,
        format=format_name,
        model=model,
        writer=writer,
        per_image=per_image,
        operating_point=operating_point,
        explain=explain,
        raw=raw,
        template=template,
        age=age,
        sex=sex,
        indication=indication,
        keep=keep or (),
        deidentify=deidentify,
        device=device,
        engine=engine,
    )
    for problem in summary.unwritten:
        say(f"no result for {problem}")
    if output or summary.declined or summary.has_failure:
        say(str(summary))
    if summary.has_failure:
        raise typer.Exit(1)
