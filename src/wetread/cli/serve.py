"""`wetread serve`"""

import os
from pathlib import Path
from typing import Annotated

import typer

import wetread.api
from wetread.cli.options import Device, ModelFolders, Point, StoreFolder, TemplateFile, WriterFile, store_folder
from wetread.domain import UsageError
from wetread.domain.errors import needing


def serve(
    paths: Annotated[list[Path] | None, typer.Argument(help="Images or collections to add to the worklist.")] = None,
    model: ModelFolders = None,
    writer: WriterFile = None,
    store: StoreFolder = None,
    index: Annotated[Path | None, typer.Option(help="An index, for similar cases.")] = None,
    against: Annotated[
        str | None, typer.Option(help="For the blinded mode: another bundle, a file of texts by id, or `reference`.")
    ] = None,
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
    send_to: Annotated[
        str | None, typer.Option(help="Where the node's results go: AE@HOST:PORT or a DICOMweb URL.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Send an overlay with the node's results.")] = False,
    quiet_seconds: Annotated[float, typer.Option(min=0, help="How long a study must go without a new image.")] = 10,
    keep_days: Annotated[float, typer.Option(min=0, help="How long the node keeps what it receives.")] = 30,
    reserve: Annotated[int, typer.Option(min=0, help="The node refuses images when fewer MiB are free.")] = 512,
    operating_point: Point = "cautious",
    template: TemplateFile = None,
    device: Device = "auto",
) -> None:
    """Serve the HTTP API and the review page and, with --dicom, a DICOM node."""
    if dicom is None and (allow_sender or send_to):
        raise UsageError("--allow-sender and --send-to need --dicom")
    with needing("serve", "pacs"):
        from wetread.model.options import Options
        from wetread.serve import server
        from wetread.serve.blinded import Rival
        from wetread.serve.service import Service
        from wetread.serve.store import Store

        web = server.WebSettings(
            host=host,
            port=port,
            token=os.environ.get("WETREAD_TOKEN") or None,
            other_hosts=allow_host or (),
            most_bytes=upload_limit * 2**20,
            certificate=certificate,
        )
        node = None
        if dicom is not None:
            from wetread.serve.node import NodeSettings

            node = NodeSettings.given(
                host=dicom_host,
                port=dicom,
                title=ae_title,
                senders=allow_sender or (),
                destination=send_to,
                overlay=explain,
                quiet_seconds=quiet_seconds,
                keep_seconds=keep_days * 86_400,
                reserve_bytes=reserve * 2**20,
            )
        options = Options.given(operating_point=operating_point, template=template)
        loaded, rival = wetread.api.load(model, writer=writer, device=device), Rival.named(against) if against else None
        found = wetread.api.load_index(index) if index else None
        os.umask(0o077)
        server.serve(Service(loaded, options, Store(store_folder(store)), found), web, paths or (), rival, node)
