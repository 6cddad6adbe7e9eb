from random import Random

from mln_srl.document import Argument, Frame, Span
from mln_srl.formats.conllu import read_conllu
from mln_srl.resources.language import load_language
from mln_srl.syntax.tokenizer import Tokenizer
from mln_srl.training.encoder.augmentation import augment_example, concatenate_examples
from mln_srl.training.encoder.conversion import convert_sentence
from mln_srl.training.encoder.examples import Filler, Target, format_example, parse_example

CONLLU = """\
1	Ana	Ana	PROPN	_	_	3	nsubj	_	_
2	debe	deber	AUX	_	VerbForm=Fin	3	aux	_	_
3-4	darlo	_	_	_	_	_	_	_	_
3	dar	dar	VERB	_	VerbForm=Inf	0	root	_	_
4	lo	él	PRON	_	_	3	obj	_	_
5-6	al	_	_	_	_	_	_	_	_
5	a	a	ADP	_	_	7	case	_	_
6	el	el	DET	_	_	7	det	_	_
7	señor	señor	NOUN	_	_	3	obl:arg	_	_
8	Gil	Gil	PROPN	_	_	7	flat:other	_	SpaceAfter=No
9	.	.	PUNCT	_	PunctType=Peri	3	punct	_	_
"""


def build_example():
    (sentence,) = read_conllu(CONLLU.splitlines(), "test")
    arguments = [Argument("arg0-agt", Span(0, 3)), Argument("arg2-ben", Span(15, 27))]
    sentence.frames = [Frame(Span(9, 14), "dar", "A32", arguments)]
    tokens = Tokenizer(load_language("es").tokenizer).tokenize(sentence.text)
    return convert_sentence(sentence, tokens, "es", ["verbs"])


def test_multiword_tokens_become_surface_tokens():
    example = build_example()
    assert example.words == ["Ana", "debe", "darlo", "al", "señor", "Gil", "."]
    assert example.lemmas == ["Ana", "deber", "dar", "a", "señor", "Gil", "."]
    assert example.heads == [2, 2, 2, 4, 2, 4, 2]
    assert example.relations == ["nsubj", "aux", "ROOT", "case", "obl:arg", "flat", "punct"]
    assert example.features[2] == "Enclitic=1|VerbForm=Inf"
    assert example.verbs == [Target(2, "A32", [Filler("arg0-agt", 0, 0), Filler("arg2-ben", 3, 5)])]
    assert parse_example(format_example(example)) == example


def test_augmentation_keeps_the_annotation_on_its_words():
    original = build_example()
    random = Random(0)
    variants = [concatenate_examples(original, augment_example(original, random)) for _ in range(500)]
    assert {len(variant.words) - 7 for variant in variants} >= {6, 7, 8}
    for variant in variants:
        target = variant.verbs[-1]
        filler = target.fillers[-1]
        assert [variant.lemmas[token] for token in (target.token, filler.left, filler.right)] == ["dar", "a", "Gil"]
        assert variant.heads[filler.left + 1] == target.token
        assert variant.sentence_starts == [7]
    assert original == build_example()
