"""The blinded comparison, over HTTP."""

import csv
import io

import pytest
from makers import write_csv
from servers import Server, ThreadServer

from wetread.serve.blinded import Rival


def post(server, action, reader):
    return server.call("POST", f"/api/blinded/{action}", json={"reader": reader})


def vote(server, pair, choice):
    return server.call("PUT", f"/api/blinded/pairs/{pair['pair']}", json={"choice": choice}).status_code


def test_the_order_is_hidden_the_form_is_the_same_and_the_tally_comes_at_the_end(films, tmp_path):
    report = "HISTORY: Cough.\nFINDINGS: By a person.\nIMPRESSION: 1. Their view. 2. Another."
    table = write_csv(tmp_path / "t.csv", [("path", "report"), *((film, report) for film in films)])
    places, forms = [], set()
    with Server(tmp_path / "store", table, "--against", "reference") as server:
        routes = server.get("/openapi.json").json()["paths"]
        assert {route for route in routes if not route.startswith("/api/blinded/")} == {"/health"}
        for reader in ("one", "two"):
            while pair := post(server, "next", reader).json():
                assert pair == post(server, "next", f" {reader.upper()}").json()
                assert not any(film.stem in str(pair) for film in films)
                places.append(int("By a person." in pair["texts"][1]))
                forms.add(theirs := pair["texts"][places[-1]])
                ours = pair["texts"][1 - places[-1]]
                assert ("Impression:" in ours) == ("Impression:" in theirs) and "not excluded" not in ours
                if pair["judged"]:
                    assert [server.get(f"/api/blinded/{name}").status_code for name in ("tally", "votes.csv")] == [
                        409
                    ] * 2
                choice = ("first", "second")[places[-1]] if len(places) > 4 else "neither"
                assert [vote(server, pair, choice) for _ in range(2)] == [204, 409]
        tally = server.get("/api/blinded/tally").json()
        votes = list(csv.DictReader(io.StringIO(server.get("/api/blinded/votes.csv").text)))
        assert post(server, "undo", "one").status_code == 409
    assert set(places) == {0, 1} and len(votes) == 24
    assert forms <= {"By a person.", "Findings: By a person.\nImpression: Their view. Another."}
    assert tally == {"rival_name": "reference", "model": 0, "rival": 20, "neither": 4, "p": pytest.approx(2 / 2**20)}


def test_a_vote_needs_a_name_can_be_undone_and_belongs_to_one_pair_of_settings(films, tmp_path):
    with ThreadServer(tmp_path / "store") as server:
        server.add(films[0])
    rival, changed = (Rival("t.csv", texts={films[0].stem: text}) for text in ("Other words.", "New words."))
    with ThreadServer(tmp_path / "store", rival=rival) as server:
        assert post(server, "next", " ").status_code == 400
        vote(server, pair := post(server, "next", "A").json(), "first")
        assert post(server, "next", "A").json() is None and post(server, "undo", "a").json() == pair
        vote(server, pair, "neither")
        assert post(server, "finish", "A").json()["neither"] == 1
    for settings in ({"rival": changed}, {"rival": rival, "operating_point": "balanced"}):
        with ThreadServer(tmp_path / "store", **settings) as server:
            assert server.get("/api/blinded/tally").json()["neither"] == 0
