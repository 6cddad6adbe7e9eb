import gzip
import json
import zipfile

import pytest
from sentences import TINY, summarize_frames, write_file

from mln_srl.corpus.reader import list_corpus_files, read_corpus, warn_on_unknown_roles
from mln_srl.errors import UserError
from mln_srl.formats.jsonl import format_jsonl

CONLL2009 = """1 _ _ _ p p _ _ 2 2 suj suj _ _ arg0-agt
2 Dio dar dar v v mood=indicative _ 0 0 sentence sentence Y dar.a32 _
3 a a a s s _ _ 2 2 ci ci _ _ arg2-ben
4 Ana Ana Ana n n postype=proper _ 3 3 sn sn _ _ _
5 pan pan pan n n _ _ 2 2 cd cd _ _ arg1-pat
"""
CONLLU = """# text = El pont del poble és estret
1 El el DET _ _ 2 det _ _
2 pont pont NOUN _ _ 7 nsubj _ ArgTem=arg1:tem
3-4 del _ _ _ _ _ _ _ _
3 de de ADP _ _ 5 case _ _
4 el el DET _ _ 5 det _ _
5 poble poble NOUN _ _ 2 nmod _ _
6 és ser AUX _ _ 7 cop _ _
7 estret estret ADJ _ _ 0 root _ ArgTem=arg2:atr
"""
SALSA = """<corpus><body><s id="s"><graph>
<terminals><t id="1" word="Il"/><t id="2" word="re"/><t id="3" word="dorme"/></terminals>
<nonterminals><nt id="n"><edge idref="1"/><edge idref="2"/></nt></nonterminals></graph>
<sem><frames><frame name="Sleep"><target lemma="dormire"><fenode idref="3"/></target>
<fe name="Sleeper"><fenode idref="n"/></fe></frame></frames></sem></s></body></corpus>"""
FRAMENET = """<lexUnit xmlns="http://framenet.icsi.berkeley.edu" name="dormire.v" frame="Sleep"><subCorpus><sentence>
<text>Il re dorme</text><annotationSet status="MANUAL">
<layer name="FE"><label name="Sleeper" start="0" end="4"/><label name="Time" itype="INI"/></layer>
<layer name="Target"><label name="Target" start="6" end="10"/></layer>
</annotationSet></sentence></subCorpus></lexUnit>"""
SLEEP = ("Il re dorme", "dorme", "Sleep", [("Sleeper", "Il re")])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CONLL2009, ("Dio a Ana pan", "Dio", "A32", [("arg2-ben", "a Ana"), ("arg1-pat", "pan")])),
        (
            CONLLU,
            ("El pont del poble és estret", "és", None, [("arg1-tem", "El pont del poble"), ("arg2-atr", "estret")]),
        ),
        (SALSA, SLEEP),
        (FRAMENET, SLEEP),
    ],
)
def test_format_is_detected_from_content(tmp_path, content, expected):
    saved = "\ufeff" + content.replace("\n", "\r\n")
    for form in (content, saved, gzip.compress(saved.encode())):
        assert summarize_frames(read_corpus([write_file(tmp_path / "corpus", form)])) == [expected]


def test_given_syntax_has_content_heads_and_corpus_functions(tmp_path):
    (sentence,) = read_corpus([write_file(tmp_path / "corpus", CONLL2009)], syntax=True)
    assert [(word.label, word.head) for word in sentence.words] == [
        ("ROOT", 0),
        ("case", 2),
        ("iobj", 0),
        ("obj:cd", 0),
    ]
    with pytest.raises(UserError, match="no syntax to give"):
        read_corpus([write_file(tmp_path / "corpus", SALSA)], syntax=True)


def test_files_directories_archives_and_jsonl_read_alike(tmp_path):
    expected = read_corpus([TINY])
    (tmp_path / "directory" / "deep").mkdir(parents=True)
    (tmp_path / "directory" / "deep" / "A.XML").write_bytes(TINY.read_bytes())
    (tmp_path / "directory" / "README").write_text("not a corpus")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(TINY, "inner/a.xml")
        archive.writestr("__MACOSX/inner/._a.xml", b"\0\5")
    lines = "\ufeff" + "\r\n\r\n".join(map(format_jsonl, expected))
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    assert len(expected) == 10
    for name in ("directory", "a.zip", "a.jsonl.gz"):
        assert summarize_frames(read_corpus([tmp_path / name])) == summarize_frames(expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", "<article>\n<sentence>", "a.xml is not well-formed XML.*line 2"),
        ("a.xml", "<html/>", "no annotated predicates"),
        ("a.txt", "Ana vino.", "no annotated predicates"),
        ("a.zip", "junk", "cannot be decompressed"),
        ("a.jsonl.gz", "junk", "a.jsonl.gz:1: this is not an annotated sentence"),
        ("a.conllu", "# a comment\n1\tVino\tvenir\n", "a.conllu:2: expected 10 columns"),
        ("a.conllu", "1 a a X _ _ 2 dep _ _\n2 b b X _ _ 1 dep _ _", "a.conllu:1: the heads form a cycle"),
        ("a.conllu", "1 a a X _ _ 7 dep _ _", "a.conllu:1: the head '7' is not a number from 0 to 1"),
        ("a.conllu", "1-2 al _ _ _ _ _ _ _ _\n1 a a X _ _ 0 root _ _", "a.conllu:2: the sentence ends before word 2"),
        ("a.conllu", "2-3 al _ _ _ _ _ _ _ _\n1 a a X _ _ 0 root _ _", "a.conllu:1: the range 2-3 must start"),
        ("a.ann", "T1\tA 0 1\tx", "a.txt: no such file"),
        ("a.txt", CONLL2009.replace(" arg1-pat", ""), "a.txt:5: expected 14 columns and one for each"),
        ("a.xml", SALSA.replace('idref="n"', 'idref="x"'), "refers to the node x"),
        ("a.jsonl", '\n{"text": "x"}', "a.jsonl:2: the key 'frames' is missing"),
        ("a.jsonl", "[1", "a.jsonl:1: this is not an annotated sentence"),
        ("a.jsonl", json.dumps({"text": "x", "frames": [{"predicate": {"start": 0, "end": 9}}]}), "not inside"),
    ],
)
def test_invalid_corpus_is_reported_with_its_location(tmp_path, name, content, message):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(UserError, match=message):
        read_corpus([tmp_path / name])


def test_conll2009_with_penn_tags_keeps_its_sense_and_gives_no_syntax(tmp_path):
    path = write_file(
        tmp_path / "corpus",
        """1 Ann ann ann NNP NNP _ _ 2 2 SBJ SBJ _ _ A0
2 sold sell sell VBD VBD _ _ 0 0 ROOT ROOT Y sell.01 _
3 it it it PRP PRP _ _ 2 2 OBJ OBJ _ _ A1
4 . . . . . _ _ 3 3 P P _ _ _
""",
    )
    assert summarize_frames(read_corpus([path])) == [("Ann sold it.", "sold", "01", [("A0", "Ann"), ("A1", "it")])]
    with pytest.raises(UserError, match="no syntax to give"):
        read_corpus([path], syntax=True)


def test_salsa_role_in_an_adjacent_sentence_is_skipped(tmp_path):
    previous = '<s id="r"><graph><terminals><t id="r1" word="Oggi"/></terminals></graph></s>'
    role = '<fe name="Time"><fenode idref="r1"/></fe>'
    content = SALSA.replace("<body>", f"<body>{previous}").replace("</frame>", f"{role}</frame>")
    assert summarize_frames(read_corpus([write_file(tmp_path / "corpus", content)])) == [SLEEP]


def test_brat_is_read_from_a_file_a_directory_and_an_archive(tmp_path):
    text = write_file(tmp_path / "d/a.txt", "Il re dorme\n")
    annotations = write_file(tmp_path / "d/a.ann", "T1\tSleep 6 11\tdorme\nT2\tX 0 5\tIl re\nE1\tSleep:T1 Sleeper:T2\n")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(text, "d/a.txt")
        archive.write(annotations, "d/a.ann")
    for path in (annotations, tmp_path / "d", tmp_path / "a.zip"):
        assert summarize_frames(read_corpus([path])) == [SLEEP]
    assert list_corpus_files([annotations]) == [annotations, text]


def test_unknown_role_is_reported_by_line_and_kept(workdir, capsys):
    def format_line(role):
        frame = {"predicate": {"text": "Dio"}, "frame": "A32", "arguments": [{"role": role, "text": "pan"}]}
        return json.dumps({"text": "Dio pan", "frames": [frame]})

    sentences = read_corpus([write_file("c.jsonl", "\n".join(map(format_line, ["arg1-pat", "arg1-pta", "arg1-pta"])))])
    warn_on_unknown_roles(sentences, ["arg0-agt", "arg1-pat"])
    assert capsys.readouterr().err == (
        "mlnsrl: warning: c.jsonl:2: unknown role 'arg1-pta'; did you mean arg1-pat? "
        "It occurs 2 times, also at c.jsonl:3\n"
    )
    assert sentences[1].frames[0].arguments[0].role == "arg1-pta"
