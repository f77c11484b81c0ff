"""`wetread serve`"""

import os
from pathlib import Path
from typing import Annotated

import typer

import wetread
from wetread.cli.options import Device, ModelFolders, Point, StoreFolder, TemplateFile, WriterFile


def serve(
    paths: Annotated[list[Path] | None, typer.Argument(help="Images or collections to add to the worklist.")] = None,
    model: ModelFolders = None,
    writer: WriterFile = None,
    store: StoreFolder = None,
    index: Annotated[Path | None, typer.Option(help="An index, for similar cases.")] = None,
    against: Annotated[
        str | None,
        typer.Option(help="Serve a blinded comparison with another model, a file of texts by id, or `reference`."),
    ] = None,
    second_reads: Annotated[Path | None, typer.Option(help="Output of `check --format jsonl`, to list.")] = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs a token in WETREAD_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free port.")] = 8000,
    allow_host: Annotated[list[str] | None, typer.Option(help="Another name that the server goes by.")] = None,
    certificate: Annotated[
        Path | None, typer.Option(help="For HTTPS: a PEM file with the certificate and key.")
    ] = None,
    upload_limit: Annotated[int, typer.Option(min=1, help="Of one request, in MiB.")] = 1024,
    dicom: Annotated[int | None, typer.Option(metavar="PORT", help="Also be a DICOM node.")] = None,
    dicom_host: Annotated[str, typer.Option(help="Any but loopback needs --allow-sender.")] = "127.0.0.1",
    ae_title: Annotated[str, typer.Option(help="The node's own.")] = "WETREAD",
    allow_sender: Annotated[
        list[str] | None, typer.Option(metavar="AE[@ADDRESS]", help="Who may send. Default: anyone on this machine.")
    ] = None,
    send_to: Annotated[str | None, typer.Option(help="Where results go: AE@HOST:PORT or a DICOMweb URL.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Send an overlay with the node's results.")] = False,
    pdf: Annotated[bool, typer.Option("--pdf", help="Send a PDF with the node's results.")] = False,
    marks: Annotated[bool, typer.Option("--marks", help="Send the boxes and lines apart too, for OHIF.")] = False,
    quiet_seconds: Annotated[float, typer.Option(min=0, help="How long a study must go without a new image.")] = 10,
    keep_days: Annotated[float, typer.Option(min=0, help="How long the node keeps what it receives.")] = 30,
    reserve: Annotated[int, typer.Option(min=0, help="The node refuses images when fewer MiB are free.")] = 512,
    operating_point: Point = "cautious",
    template: TemplateFile = None,
    device: Device = "auto",
) -> None:
    """Serve the HTTP API and the review page and, with --dicom, a DICOM node."""
    os.umask(0o077)  # Everything that the server writes is about patients.
    wetread.run_server(
        *paths or (),
        model=model,
        writer=writer,
        store=store,
        index=index,
        against=against,
        second_reads=second_reads,
        host=host,
        port=port,
        allow_hosts=allow_host or (),
        certificate=certificate,
        upload_limit=upload_limit,
        dicom=dicom,
        dicom_host=dicom_host,
        ae_title=ae_title,
        allow_senders=allow_sender or (),
        send_to=send_to,
        explain=explain,
        pdf=pdf,
        marks=marks,
        quiet_seconds=quiet_seconds,
        keep_days=keep_days,
        reserve=reserve,
        operating_point=operating_point,
        template=template,
        device=device,
    )
