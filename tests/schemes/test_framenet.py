"""What FrameNet's frames add: a lexicon, elements that belong to frames, adaptation, and FLaIT's runs."""

import json
import tarfile

import pytest
from sentences import label_text, parse_records, write_file

import mln_srl
from mln_srl.errors import UserError
from mln_srl.resources.language import Language

ITALIAN = ("run", "--lang", "it", "--format", "jsonl")


def get_frames(jsonl):
    return {
        frame["predicate"]["lemma"]: frame["frame"] for record in parse_records(jsonl) for frame in record["frames"]
    }


def test_verbs_nouns_and_adjectives_evoke_frames_and_take_only_their_elements(labellers):
    italian = labellers("it")
    (sentence,) = label_text(italian, "Luca ha annunciato la vendita di una casa costosa.")
    expected = {"annunciare": "Statement", "vendita": "Commerce_sell", "costoso": "Expensiveness"}
    assert expected.items() <= {frame.lemma: frame.name for frame in sentence.frames}.items()
    used = [(frame.name, item.role) for frame in sentence.frames for item in frame.arguments]
    assert ("Commerce_sell", "Goods") in used
    assert all(role in italian.language.elements[name] for name, role in used)


def test_users_lexicon_adds_overrides_and_removes(output):
    text = ("--text", "Luca ha venduto uno sgrunfio e dorme.")
    before = get_frames(output(*ITALIAN, *text))
    assert (before["vendere"], before["dormire"], "sgrunfio" in before) == ("Commerce_sell", "Sleep", False)
    lexicon = write_file("mine.txt", "\ufeff// mine\r\nvendere.v = Giving\r\nsgrunfio.n += Gizmo\r\ndormire.v =\r\n")
    assert get_frames(output(*ITALIAN, *text, "--lexicon", lexicon)) == {"vendere": "Giving", "sgrunfio": "Gizmo"}


@pytest.mark.parametrize(
    ("text", "lemma", "expected"),
    [
        ("Il museo si trova in centro.", "trovare", "Being_located"),
        ("Oggi mi sento molto stanco.", "sentire", "Feeling"),
        ("La festa può svolgersi in giardino.", "svolgere", "Event"),
        ("La riunione ha avuto luogo ieri.", "avere", "Event"),
        ("Il comune ha messo in pericolo i bambini.", "mettere", "Endangering"),
        ("Anna ha preso una parte della torta.", "prendere", "Taking"),
    ],
)
def test_dependents_select_a_multiword_verb(labellers, text, lemma, expected):
    (sentence,) = label_text(labellers("it"), text)
    assert {frame.lemma: frame.name for frame in sentence.frames}[lemma] == expected


def test_parts_of_a_multiword_verb_are_neither_targets_nor_elements(labellers):
    (sentence,) = label_text(labellers("it"), "Il concerto ha avuto luogo ieri.")
    frames = {frame.lemma: frame for frame in sentence.frames}
    assert "luogo" not in frames
    assert [argument.span.text for argument in frames["avere"].arguments] == ["Il concerto", "ieri"]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("trovare.v = Giving", "Giving"),
        ("trovare.v =", None),
        ("trovare.v = Giving\ntrovare_si.v = Residence", "Residence"),
    ],
)
def test_users_lexicon_hides_the_shipped_multiword_verbs(output, lines, expected):
    jsonl = output(*ITALIAN, "--text", "Il museo si trova in centro.", "--lexicon", write_file("mine.txt", lines))
    assert get_frames(jsonl).get("trovare") == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mln", "2 frame(p, Giving) => assign(p, a, Speaker)", "the frame Giving has no element Speaker"),
        ("a.mln", "2 frame(p, Givin) => assign(p, a, Donor)", "did you mean Giving"),
        ("a.txt", "dare.v = Givin", "a.txt:1:10: Givin is not a known frame; did you mean Giving"),
        ("a.txt", "dare.v = Giving\ndare Giving", "expected a line such as"),
    ],
)
def test_errors(output, name, content, message):
    with pytest.raises(SystemExit, match=message):
        output("check", "--lang", "it", write_file(name, content))


def format_corpus(objects):
    lines = []
    for phrase in objects:
        text = f"Il robot luciderà {phrase}."
        arguments = [{"role": "Machine", "start": 0, "end": 8}, {"role": "Surface", "start": 18, "end": len(text) - 1}]
        predicate = {"start": 9, "end": 17, "lemma": "lucidare"}
        lines.append(
            json.dumps(
                {"text": text, "frames": [{"predicate": predicate, "frame": "Polishing", "arguments": arguments}]}
            )
        )
    return "\n".join(lines)


def test_adapting_learns_a_new_frame_and_keeps_the_old(output):
    objects = ["il tavolo", "la porta", "le scarpe", "il pavimento", "i vetri", "la sedia", "lo specchio", "il legno"]
    output("train", "--from", "it", write_file("train.jsonl", format_corpus(objects)), "-o", "mine")
    dev = write_file("dev.jsonl", format_corpus(["la maniglia", "i bicchieri"]))
    report = json.loads(
        output(
            "evaluate", dev, "--lang", "it", "--model", "mine", "--flait", "--given", "predicates", "--format", "json"
        )
    )
    assert (report["frame_accuracy"], report["span"]["F1"]) == (100, 100)
    assert [(run["run"], run["rules"], run["AC"]["gold"]) for run in report["flait"]] == [
        (run, rules, 4) for run in "123" for rules in (True, False)
    ]
    assert "marks only some targets" in report["notes"][0]
    (record,) = parse_records(output(*ITALIAN, "--model", "mine", "--text", "Luca vende pane."))
    assert [item["role"] for item in record["frames"][0]["arguments"]] == ["Seller", "Goods"]


def test_timbl_layer_learns_frames_and_elements(output):
    pytest.importorskip("timblapi")
    objects = ["il tavolo", "la porta", "le scarpe", "il pavimento", "i vetri"]
    output(
        "train", write_file("train.jsonl", format_corpus(objects)), "--lang", "it", "--learner", "timbl", "-o", "mine"
    )
    (record,) = parse_records(output(*ITALIAN, "--model", "mine", "--text", "Il robot luciderà la sedia."))
    (frame,) = record["frames"]
    assert (frame["frame"], [item["role"] for item in frame["arguments"]]) == ("Polishing", ["Machine", "Surface"])


def find_frame(labeller, text, lemma):
    (frame,) = (frame for sentence in label_text(labeller, text) for frame in sentence.frames if frame.lemma == lemma)
    return frame


@pytest.mark.parametrize(
    ("text", "lemma", "expected"),
    [
        ("La società ha versato i contributi.", "versare", "Commerce_pay"),
        ("Anna ha versato il latte nella tazza.", "versare", "Cause_fluidic_motion"),
        ("Il paziente assume due pastiglie.", "assumere", "Ingest_substance"),
        ("L'azienda ha assunto dieci operai.", "assumere", "Hiring"),
    ],
)
def test_context_chooses_the_frame(labellers, text, lemma, expected):
    assert find_frame(labellers("it"), text, lemma).name == expected


@pytest.mark.parametrize(
    ("text", "lemma", "expected"),
    [
        ("Gli ospiti sono arrivati alle nove.", "arrivare", {"Time": "alle nove"}),
        ("La polizia ha arrestato due uomini a Palermo.", "arrestare", {"Place": "a Palermo"}),
        ("Il libro piace ai bambini.", "piacere", {"Experiencer": "ai bambini"}),
        ("I prezzi scenderanno, ha detto la ministra.", "dire", {"Message": "I prezzi scenderanno"}),
        ("La vendita della villa da parte degli eredi è nulla.", "vendita", {"Seller": "da parte degli eredi"}),
        ("In questo negozio si vendono scarpe.", "vendere", {"Goods": "scarpe"}),
        ("Il pane lo ha comprato Marco.", "comprare", {"Buyer": "Marco"}),
    ],
)
def test_constructions(labellers, text, lemma, expected):
    frame = find_frame(labellers("it"), text, lemma)
    assert expected.items() <= {argument.role: argument.span.text for argument in frame.arguments}.items()


def test_role_is_no_more_confident_than_its_frame(labellers):
    frame = find_frame(labellers("it"), "Anna ha comprato una casa.", "comprare")
    assert len(frame.arguments) == 2
    assert all(0.3 < argument.confidence <= frame.confidence < 1 for argument in frame.arguments)


def test_doubtful_noun_gets_no_frame_unless_a_correction_gives_one(output):
    text = ("--text", "Paziente di anni sessanta.")
    assert "paziente" not in get_frames(output(*ITALIAN, *text))
    rules = write_file(
        "mine.mln", '20 lemma(p, "paziente") => frame(p, People)\n20 lemma(t, "paziente") => predicate(t)'
    )
    assert get_frames(output(*ITALIAN, *text, "--rules", rules))["paziente"] == "People"


@pytest.mark.parametrize("name", ["table", "jsonl", "csv", "html"])
def test_outputs_gloss_frames_and_elements(output, name):
    result = output("run", "--lang", "it", "--format", name, "--text", "Anna ha comprato una casa.")
    assert "a basic commercial transaction" in result
    assert "wants the Goods" in result


def test_table_omits_noun_frames_without_arguments(output):
    command = ("run", "--lang", "it", "--text", "Anna ha comprato un treno.")
    assert "Vehicle" not in output(*command)
    assert "Vehicle" in output(*command, "--all-frames")


def test_default_preset_reads_nothing_that_derives_from_spacy(monkeypatch):
    read_table = Language.read_table
    names = set()

    def record_table(self, name, *arguments):
        names.add(name)
        return read_table(self, name, *arguments)

    monkeypatch.setattr(Language, "read_table", record_table)
    monkeypatch.setattr("spacy.load", None)
    assert mln_srl.load("it")("Luca ha venduto uno sgrunfio.")[0].frames
    assert "lexicon" in names
    assert names.isdisjoint(["clusters", "cluster_frames"])


def test_model_of_first_release_refuses_a_precision(shared, tmp_path):
    with tarfile.open(shared / "released/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, [item for item in archive if "it-adapted/" in item.name], filter="data")
    with pytest.raises(UserError, match="measured with the right frames given"):
        mln_srl.load("it", model=tmp_path / "it-adapted", precision=80)
