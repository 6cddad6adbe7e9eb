import json
import shutil
from pathlib import Path

import pytest
from sentences import FIXTURES, RUN, SALE, TINY

from mln_srl.cli import main
from mln_srl.formats.paragraphs import Paragraph

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*RUN, "a.txt", "b.txt"], "b.txt: no such file"),
        ([*RUN, "a.txt", "--precision", "100"], "cannot promise a precision of 100"),
        ([*RUN, "a.txt", "--parser", "nowhere"], "neither an installed spaCy pipeline"),
        ([*RUN, "a.txt", "--lexicon", "a.txt"], "a.txt:1:1: expected"),
        (["run", "--lang", "xx", "a.txt"], "The languages are: ca, es, it"),
        ([*RUN, "a.txt", "--rules", "broken.mln"], "broken.mln:1:13: unexpected '='"),
        ([*RUN, "a.txt", "--rules", "none.mln"], "none.mln: no such file"),
        ([*RUN, "a.txt", "--text", "x"], "not both"),
        ([*RUN, "a.txt", "--model", "."], "is not a model"),
        ([*RUN, "a.txt", "-o", "./a.txt"], "would overwrite the input"),
        ([*RUN, "a.txt", "-o", "no/such/out"], "cannot be written"),
        ([*RUN, "a.txt", "--encoding", "klingon"], "no text encoding"),
        (["train", "--lang", "es", str(TINY), "-o", "."], "not a model's"),
        (["evaluate", "--lang", "es", "a.txt"], "no annotated predicates"),
    ],
)
def test_error_gives_one_message_and_loses_nothing(capsys, arguments, message):
    Path("broken.mln").write_text("4 pos(a, X  => assign(p, a, None)")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(SystemExit, match=message):
        main(arguments)
    assert capsys.readouterr().out == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_train_then_run_and_evaluate(output):
    for _ in range(2):
        assert output("train", "--lang", "es", TINY, "-o", "model", "--credit", "Invented") == ""
    assert json.loads(Path("model/model.json").read_bytes())["credits"] == ["Invented"]
    assert "vender\tA32\tNOUN\tOBJ\tNone\targ1-pat\t2" in Path("model/subcategorisation.tsv").read_text(
        encoding="utf-8"
    )
    scores = json.loads(output("evaluate", "--lang", "es", TINY, "--model", "model", "--format", "json"))
    assert scores["head"]["gold"] == 30
    assert scores["head"]["F1"] > 90
    assert "arg0-agt" in output("evaluate", "--lang", "es", TINY, "--model", "model")


@pytest.mark.parametrize("name", ["model-1", "model-2"])
def test_model_of_each_released_format_opens_whole(output, name):
    record = json.loads(output(*RUN, "a.txt", "--model", FIXTURES / name, "--no-rules", "--format", "jsonl"))
    (frame,) = record["frames"]
    assert (frame["frame"], [argument["role"] for argument in frame["arguments"]]) == ("A32", ["arg0-agt", "arg1-pat"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.json", '{"format": 99}', "format 99.*Upgrade"),
        ("weights.npz", "junk", "is corrupt"),
        ("weights.json", "{}", "is corrupt"),
        ("verbs.tsv", "form\tlemma\nvino venir\n", "verbs.tsv:2: expected 2 fields"),
    ],
)
def test_corrupt_or_newer_model_is_refused(name, content, message):
    shutil.copytree(FIXTURES / "model-1", "model")
    Path("model", name).write_text(content)
    with pytest.raises(SystemExit, match=message):
        main([*RUN, "a.txt", "--model", "model"])


def test_export_solves_to_the_labellers_own_roles(output, labeller):
    output("export", "--lang", "es", "--text", SALE, "-o", "sale")
    assert output("infer", "sale.mln", "sale.db", "--query", "learned", "--map").split() == [
        "learned(Vendio2_ana1,Arg0_agt)",
        "learned(Vendio2_coche4,Arg1_pat)",
    ]
    marginals = json.loads(output("infer", "sale.mln", "sale.db", "--query", "learned", "--format", "json"))
    analysis = labeller.analyze_parse(labeller.parser.parse([Paragraph("", 0, SALE)]))
    _, probabilities = labeller.learned_layers[1].predict_roles(analysis.parse, analysis.facts)
    assert marginals["learned(Vendio2_ana1,Arg0_agt)"] == pytest.approx(probabilities[0].max(), abs=1e-6)


def test_learn_then_infer(output):
    Path("coin.mln").write_text("Heads(toss)\n0 Heads(x)")
    Path("tosses.db").write_text("Heads(A)\nHeads(B)\nHeads(C)\n!Heads(D)")
    Path("next.db").write_text("toss = {E}\n---\nHeads(F)")
    output("learn", "coin.mln", "tosses.db", "--prior", "1000", "-o", "learned.mln")
    assert output("infer", "learned.mln", "next.db", "--query", "Heads") == "0.7500  Heads(E)\n---\n1.0000  Heads(F)\n"
    best = output("infer", "learned.mln", "next.db", "--query", "Heads", "--map", "--format", "json")
    assert best == '{"Heads(E)": 1}\n{"Heads(F)": 1}\n'
    with pytest.raises(SystemExit, match="would overwrite the input"):
        main(["learn", "coin.mln", "tosses.db", "-o", "coin.mln"])


def test_train_does_not_overwrite_the_model_that_it_adapts():
    shutil.copytree(FIXTURES / "model-1", "model")
    with pytest.raises(SystemExit, match="would overwrite the input"):
        main(["train", str(TINY), "--from", "model", "-o", "model"])
    assert Path("model/weights.npz").read_bytes() == (FIXTURES / "model-1/weights.npz").read_bytes()


def test_invalid_key_of_a_model_is_named():
    path = shutil.copytree(FIXTURES / "model-1", Path("model")) / "model.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"roles": "arg0"}))
    with pytest.raises(SystemExit, match=r"model.json is corrupt: .* at `\$.roles`"):
        main([*RUN, "a.txt", "--model", "model"])


def test_skipped_input_leaves_the_output_file_unchanged():
    Path("latin.txt").write_text(SALE, encoding="latin-1")
    Path("result.txt").write_text("earlier result")
    with pytest.raises(SystemExit, match=r"result\.txt is not written"):
        main([*RUN, "a.txt", "latin.txt", "-o", "result.txt"])
    assert Path("result.txt").read_text() == "earlier result"
