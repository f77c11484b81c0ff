import base64
import io
import json
import ssl
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from makers import chest_dicom
from PIL import Image

import wetread
from wetread.domain import UsageError

TEXT = "**Findings:** There is a large left pneumothorax. Unchanged since the prior study."


def completion(content=TEXT, finish_reason="stop", **message):
    return 200, {"choices": [{"message": {"content": content, **message}, "finish_reason": finish_reason}]}


@contextmanager
def chat_server(folder, answer, tls=None, **keys):
    """Gives a writer's TOML file, and the list of the requests that arrive."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            status, reply = answer(len(received))
            self.send_response(status)
            for header in (("Retry-After", "0"), ("Location", "/elsewhere")):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/v1"
        keys = {"kind": "openai", "url": url, "model": "m", "retries": 1} | keys
        (path := folder / "w.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items()))
        yield path, received
        server.shutdown()


def test_a_servers_text_is_checked_and_it_learns_only_the_indication_age_and_sex(
    chest_film, tmp_path, cli, monkeypatch
):
    monkeypatch.setenv("WETREAD_API_KEY", "secret-key")
    film = tmp_path / "secret-file.dcm"
    chest_dicom(
        chest_film, film, PatientAge="061Y", PatientSex="F", StudyDescription="secret", InstitutionName="secret"
    )
    with chat_server(tmp_path, lambda _: completion(), give_findings=True) as (writer, received):
        arguments = ("read", film, "--writer", writer, "--indication", "Cough", "--format", "jsonl")
        result, raw = cli(*arguments), json.loads(cli(*arguments, "--raw").out)
    reading = json.loads(result.out)
    assert "large left pneumothorax" not in reading["report"]["text"] and "secret-key" not in result.out + result.err
    assert [bool(each["reason"]) for each in reading["removed"]] == [True, True]
    assert "large left pneumothorax" in raw["report"]["findings"] and not raw["report"]["checked"]

    (path, headers, body), _ = received
    image, prompt = json.loads(body)["messages"][0]["content"]
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", "Bearer secret-key")
    assert "61 years, female. Cough." in prompt["text"] and "A classifier found" in prompt["text"]
    assert b"secret" not in body.replace(image["image_url"]["url"].encode(), b"").lower()
    picture = Image.open(io.BytesIO(base64.b64decode(image["image_url"]["url"].partition(",")[2])))
    assert (picture.size, picture.info) == ((256, 256), {})


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda _: (429, {}), "status 429"),
        (lambda _: (307, {}), "status 307"),
        (lambda _: (200, {"choices": []}), "not a chat completion"),
        (lambda _: completion(" "), "empty"),
        (lambda _: completion(finish_reason="length"), "cut off"),
        (lambda _: completion(None, refusal="No."), "refused"),
        (lambda _: time.sleep(3) or completion(), "did not answer in time"),
    ],
)
def test_a_writer_that_fails_leaves_the_templates_draft_and_a_note(chest_film, starter, tmp_path, answer, cause):
    with chat_server(tmp_path, answer, timeout=2) as (writer, received):
        (reading,) = wetread.read(chest_film, writer=writer, raw=True)
    assert cause in reading.writer_note and {path for path, *_ in received} == {"/v1/chat/completions"}
    assert (reading.report.findings, reading.report.checked) == (starter.read(chest_film)[0].report.findings, True)


def test_a_busy_server_is_asked_again(chest_film, tmp_path):
    with chat_server(tmp_path, lambda count: completion() if count > 1 else (429, {})) as (writer, _):
        assert wetread.read(chest_film, writer=writer)[0].writer_note is None


def test_many_requests_are_in_flight_at_once(films, tmp_path):
    together = threading.Barrier(8, timeout=60)
    with chat_server(tmp_path, lambda _: (together.wait(), completion())[1], image_size=64) as (writer, _):
        assert [reading.writer_note for reading in wetread.read(films[:8], writer=writer)] == [None] * 8


def test_a_server_must_prove_who_it_is(chest_film, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with chat_server(tmp_path, lambda _: completion(), context, retries=0) as (writer, received):
        assert "certificate" in wetread.read(chest_film, writer=writer)[0].writer_note and not received
    with chat_server(tmp_path, lambda _: completion(), context, ca_file="ca.pem") as (writer, _):
        assert wetread.read(chest_film, writer=writer)[0].writer_note is None


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('url = "http://gpu.invalid/v1"', "only over TLS"),
        ('url = "https://me:secret@gpu.invalid/v1"', "cannot hold a password"),
        ('url = "https://gpu.invalid/v1"\napi_key = "secret"', "keep the key out of the file"),
    ],
)
def test_an_unsafe_description_is_refused_as_it_is_loaded(tmp_path, line, cause):
    (writer := tmp_path / "w.toml").write_text(f'kind = "openai"\nmodel = "m"\n{line}\n')
    with pytest.raises(UsageError, match=cause) as error:
        wetread.load(writer=writer)
    assert "secret" not in str(error.value)


def test_a_function_is_a_writer_and_what_the_findings_support_survives(chest_film):
    def effusion(pixels):
        return {"Effusion": 0.9}

    (reading,) = wetread.read(
        chest_film, model=effusion, writer=lambda request: "A pleural effusion is seen. No edema."
    )
    assert reading.report.findings.startswith("A pleural effusion is seen. Cardiothoracic ratio")
    assert [each.text for each in reading.removed] == ["No edema."]
