import numpy as np
import pytest
from sentences import build_parse

from mln_srl.facts.candidates import build_candidate_facts
from mln_srl.facts.subcategorization import Subcategorization
from mln_srl.facts.tokens import build_token_facts
from mln_srl.logic.grounding.facts import Facts
from mln_srl.resources.language import load_language
from mln_srl.rules.loader import CORRECTABLE_DECISIONS, LAYER_SCOPES, RuleLoader

SPANISH = load_language("es")
LOADER = RuleLoader(SPANISH)
COPULA = "El/DET/det/1 puente/NOUN/nsubj/3 es/AUX/cop/3/ser estrecho/ADJ/ROOT/3 hoy/ADV/advmod/3"
PERIPHRASIS = "Ana/PROPN/nsubj/1 empezó/VERB/ROOT/1 a/ADP/mark/3 leer/VERB/xcomp/1 poesía/NOUN/obj/3"
PASSIVE = "Fue/AUX/aux/1/ser visto/VERB/ROOT/1/ver/VerbForm=Part por/ADP/case/3 Ana/PROPN/obj/1"
RELATIVE = "casa/NOUN/ROOT/0 que/PRON/obj/2/que/PronType=Rel compré/VERB/acl/0"
MISATTACHED = "Vio/VERB/ROOT/0 barcos/NOUN/obj/0 desde/ADP/case/3 casa/NOUN/nmod/1"
MARKERS = (
    "Vino/VERB/ROOT/0 del/ADP/case/2 pueblo/NOUN/obj/0 a/ADP/case/6 causa/NOUN/fixed/3 del/ADP/fixed/3 "
    "frío/NOUN/obl/0 desde/ADP/mark/9 que/SCONJ/mark/9 nevó/VERB/advcl/0"
)


def build_facts(description, predicates):
    parse = build_parse(description)
    facts = Facts(LOADER.symbols, 1, build_token_facts(parse, SPANISH, LOADER.symbols))
    facts.tables |= build_candidate_facts(parse, facts, SPANISH, np.array(predicates, int))
    return parse, facts


def format_facts(name, description, *predicates):
    parse, facts = build_facts(description, predicates)
    types = LOADER.vocabulary.declarations[name].types
    names = [parse.form if kind == "token" else facts.symbols.get_names(kind) for kind in types]
    rows = facts.tables[name].rows[:, 1:].tolist()
    return [
        " ".join(known[code] if known else str(code) for known, code in zip(names, row, strict=True)) for row in rows
    ]


@pytest.mark.parametrize(
    ("name", "description", "predicates", "expected"),
    [
        ("dep", COPULA, [2], ["es puente SUBJ", "es estrecho ATTR", "es hoy ADV"]),
        ("path", COPULA, [2], ["es puente cop^nsubj", "es estrecho cop^", "es hoy cop^advmod"]),
        ("rank", COPULA, [2], ["es puente 0", "es estrecho 0", "es hoy 1"]),
        ("pattern", COPULA, [2], ["es SUBJ V ATTR"]),
        ("word_class", COPULA, [], ["hoy Temporal"]),
        ("dep", PERIPHRASIS, [3], ["leer ana SUBJ", "leer poesía OBJ"]),
        ("auxiliary", PERIPHRASIS, [3], ["leer empezó"]),
        ("voice", PASSIVE, [1], ["visto Passive"]),
        ("dep", PASSIVE, [1], ["visto ana AGENT"]),
        ("category", RELATIVE, [2], ["compré que Relative"]),
        ("antecedent", RELATIVE, [2], ["compré casa"]),
        ("dep", MISATTACHED, [0], ["vio barcos OBJ", "vio casa FAR"]),
        ("dep", MARKERS, [0], ["vino pueblo OBL", "vino frío OBL", "vino nevó ADVCL"]),
        ("marker_class", MARKERS, [], ["frío Causal", "nevó Temporal"]),
    ],
)
def test_facts(name, description, predicates, expected):
    assert format_facts(name, description, *predicates) == expected


def test_prepositions_are_whole_and_uncontracted():
    assert {"pueblo de", "frío a causa de", "nevó desde", "vino None"} <= set(format_facts("prep", MARKERS))


def test_noun_has_its_wordnet_classes():
    assert "casa noun.artifact" in format_facts("noun_class", MISATTACHED)
    assert "casa noun.location" in format_facts("wordnet", MISATTACHED)


def test_every_predicate_of_the_vocabulary_is_supplied(labellers):
    supplied = {*LAYER_SCOPES, *CORRECTABLE_DECISIONS}
    for labeller in map(labellers, ("es", "it")):
        analysis = labeller.analyze_parse(build_parse(RELATIVE))
        supplied.update(
            labeller.loader.shared_tables, *(outcome.facts.tables for outcome in analysis.outcomes.values())
        )
    assert set(LOADER.vocabulary.declarations) - supplied == set()


def test_backoff_tables_pool_the_counts():
    counts = {
        ("dar", "A32", "NOUN", "OBJ", "None", "arg1-pat"): 6,
        ("dar", "A32", "PRON", "OBJ", "None", "arg2-ben"): 3,
    }
    tables = Subcategorization(counts).build_tables(LOADER.symbols)
    assert tables["subcat"].values == pytest.approx([6 / 7, 3 / 4])
    assert tables["subcat_by_function"].values == pytest.approx([0.6, 0.3])
