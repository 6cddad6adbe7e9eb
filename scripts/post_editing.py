"""Replaces the Spanish constructions that Apertium keeps in Catalan and Italian with those of the target language."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from text_edits import Replacement, replace_matches, replace_range, trim_spans

from mln_srl.document import Sentence


class ArgumentRule(NamedTuple):
    """Replaces a match of `pattern` at the start of a verb's argument whose role matches `role`."""

    role: str
    pattern: str
    replacement: Replacement
    # If not empty, a pattern for the predicate's lemma, and the argument must follow the predicate.
    lemma: str = ""


ITALIAN_ARTICLE_BY_SUFFIX = {
    "l": "il ",
    "llo": "lo ",
    "lla": "la ",
    "ll'": "l'",
    "i": "i ",
    "gli": "gli ",
    "lle": "le ",
}
ITALIAN_SUFFIX_BY_ARTICLE = {article.strip(): suffix for suffix, article in ITALIAN_ARTICLE_BY_SUFFIX.items()}
ITALIAN_STEMS = {"di": "de", "a": "a", "da": "da", "in": "ne", "su": "su"}
ITALIAN_INFINITIVE = r"\w+(?:[aei]r|rr)(?:e|si|l[oaie]|ne|ci|gli)\b"
ITALIAN_MONTH = r"(?:genn|febbr)aio|marzo|aprile|maggio|giugno|luglio|agosto|(?:sett|nov|dic)embre|ottobre"
# The verbs whose infinitive complement has no preposition.
ITALIAN_BARE_INFINITIVE_VERBS = (
    "volere|potere|dovere|sapere|preferire|desiderare|fare|lasciare|osare|amare|significare|essere|intendere|vedere"
    "|sentire|solere|piacere|bisognare|occorrere|convenire|bastare|sembrare|parere|risultare|costare|interessare"
)
# The verbs whose arg1 is a complement with "a", and not a direct object.
ITALIAN_VERBS_WITH_A = (
    "arrivare|giungere|aspirare|riferire|rinunciare|accedere|assistere|ricorrere|rispondere|contribuire|pensare|tornare"
    "|passare|opporre|appellare|alludere|aderire|partecipare|sopravvivere|resistere|credere|procedere|badare|dedicare"
    "|giocare|puntare|tendere|obbedire|ubbidire|sfuggire|cedere|mancare|accorrere|andare|venire|limitare|sottoporre"
    "|impegnare|unire|sommare|adattare|abituare|avvicinare|appartenere|corrispondere|reagire|ammontare|piacere"
)
ITALIAN_TRANSITIVE_VERB = f"(?!(?:{ITALIAN_VERBS_WITH_A})$).*"
# A lookbehind must have a fixed width, so each word has its own.
AFTER_ITALIAN_DOVERE = "|".join(
    f"(?<={form})"
    for form in str.split("devo devi deve dobbiamo devono doveva dovevano dovette dovrà dovrebbe dovrebbero dovuto")
)
AFTER_ITALIAN_ANTECEDENT = "".join(
    rf"(?<!\b{word} )" for word in str.split("di a da in con su per tra fra contro come e o ma che se sa so sapere")
)
OBJECT_ROLE = "arg1-(pat|tem)"


def _contract_italian(match: re.Match[str]) -> str:
    contraction = ITALIAN_STEMS[match[1].lower()] + ITALIAN_SUFFIX_BY_ARTICLE[match[2]]
    return contraction.capitalize() if match[1].istitle() else contraction


ARGUMENT_RULES = {
    "ca": [
        # A definite location takes "a".
        ArgumentRule(".*-loc", r"en el(?=s? )", "al"),
        ArgumentRule(".*-loc", r"en(?= (?:la |les |l'|[A-ZÀ-Ú]))", "a"),
        # A purpose takes "per" before an infinitive.
        ArgumentRule(".*-fin", r"per a(?= [\w·]+(?:[aei]r|re)\b)", "per"),
        # A direct object has no personal "a", unless it is a pronoun.
        ArgumentRule("arg1-pat", r"al(?=s? )", "el", ".*"),
        ArgumentRule("arg1-pat", r"a (?=l'|(?:la|les|una?|uns|unes|aquest\w*) |[A-ZÀ-Ú])", "", ".*"),
    ],
    "it": [
        # A direct object has no personal "a".
        ArgumentRule(OBJECT_ROLE, rf"ad? (?!{ITALIAN_INFINITIVE}|che |cui )", "", ITALIAN_TRANSITIVE_VERB),
        ArgumentRule(
            OBJECT_ROLE,
            r"a(ll'|(?:l|ll[oae]|i|gli) )",
            lambda m: ITALIAN_ARTICLE_BY_SUFFIX[m[1].strip()],
            ITALIAN_TRANSITIVE_VERB,
        ),
        ArgumentRule(
            OBJECT_ROLE,
            rf"(?=(?:non )?{ITALIAN_INFINITIVE})[^\W_]",
            r"di \g<0>",
            f"(?!(?:{ITALIAN_BARE_INFINITIVE_VERBS})$).*",
        ),
        # The agent of a passive and the origin of a motion take "da".
        ArgumentRule("arg0-.*", r"per(?= )", "da", ".*"),
        ArgumentRule("arg0-agt|.*-ori|Source", r"di(?= )", "da", ".*"),
        ArgumentRule("arg0-agt|.*-ori|Source", r"de(?=ll'|(?:l|ll[oae]|i|gli) )", "da", ".*"),
    ],
}
TEXT_RULES: dict[str, list[tuple[str, Replacement]]] = {
    "ca": [],
    "it": [
        # spa-ita reads the preposition "para" as a form of "parir".
        (r"\bpartorisca\b", "per"),
        (r"\b([Dd])'(?!(?:accordo|oro|ora|altra|altronde|acqua|arte|onore|animo)\b)(?=\w)", r"\1i "),
        (r"\b(?:di|a|in) che(?= (?:il|lo|la|i|gli|le|un[ao]?|si|non) | l')", "che"),
        (r"\bCosì stesso\b", "Inoltre"),
        (r"\bper quello che\b", "per cui"),
        # English "must", "who" and "about", by way of Spanish "tener que", "quien" and "aproximadamente".
        (rf"(?:{AFTER_ITALIAN_DOVERE}) che(?= {ITALIAN_INFINITIVE})", ""),
        (rf"(?<=[a-z,] ){AFTER_ITALIAN_ANTECEDENT}chi\b", "che"),
        (r"\ball'incirca(?= (?:il|lo|la|i|gli|le|quell[oa]|quest[oa]|ciò|lui|lei|come)\b| l')", "su"),
        (r"\bper(?= parte d)", "da"),
        (r"\b(davanti|innanzi|dinanzi)(?= (?:il|lo|la|i|gli|le|un[ao]?) | l')", r"\1 a"),
        (rf"(?<=\d) di(?= (?:{ITALIAN_MONTH}))", ""),
        (rf"\bnel(?= \d\d? (?:{ITALIAN_MONTH}))", "il"),
        (r"\b([Dd]i|[Aa]|[Dd]a|[Ii]n|[Ss]u) (l'|(?:il|lo|la|i|gli|le)(?= ))", _contract_italian),
    ],
}
SPACING_RULES = [(r" +(?=[,.;:!?)]|$)|(?<=[( ]) +|^ +", ""), (r"[¿¡]", "")]
# The Italian equivalents of Spanish and Catalan spellings, applied in order to a word without accents.
ITALIAN_SUFFIXES = [
    ("cion?", "zione"), ("cion(?:e?s)", "zioni"), ("sion?", "sione"), ("sion(?:e?s)", "sioni"),
    ("(?:dad|tat)(?:e?s)?", "tà"), ("ncia", "nza"), ("nci[ae]s", "nze"), ("mi?ento?", "mento"), ("mi?ento?s", "menti"),
    ("dor", "tore"), ("dore?s", "tori"), ("ble", "bile"), ("bles", "bili"), ("isme", "ismo"),
    ("ado", "ato"), ("ados", "ati"), ("ada", "ata"), ("ad[ae]s", "ate"), ("ido", "ito"), ("ida", "ita"),
    ("[oe]?s", "i"), ("[ae]s", "e"), ("", ""), ("", "e"), ("", "o"),
]  # fmt: skip
ITALIAN_SPELLINGS = [("^es(?=[cpt])", "s"), ("^ex(?=[cpt])", "es"), ("[cp]t", "tt"), ("[cp]z", "zz"), ("x", "s"),
    ("·|^h", ""), ("ny|ñ", "gn"), ("n(?=st)", ""), ("(?<=[ai])tz", "zz"), ("(?<=i)z(?=a)", "zz"),
]  # fmt: skip


def iter_italian_cognates(word: str) -> Iterator[str]:
    """Yield possible Italian spellings of the Spanish or Catalan `word`, most specific first."""
    stem = re.sub("[\u0300\u0301\u0308]", "", unicodedata.normalize("NFD", word))
    stem = unicodedata.normalize("NFC", stem)
    for suffix, italian_suffix in ITALIAN_SUFFIXES:
        cognate, match_count = re.subn(f"{suffix}$", italian_suffix, stem, count=1)
        if match_count:
            for pattern, replacement in ITALIAN_SPELLINGS:
                cognate = re.sub(pattern, replacement, cognate)
            yield cognate


def post_edit_sentence(sentence: Sentence, language: str) -> None:
    """Apply the rules of `language` ("ca" or "it") to `sentence` in place."""
    for frame in sentence.frames:
        for argument in frame.arguments:
            for rule in ARGUMENT_RULES[language]:
                follows_verb = frame.pos != "NOUN" and argument.span.start >= frame.predicate.end
                if not re.fullmatch(rule.role, argument.role):
                    continue
                if rule.lemma and not (follows_verb and re.fullmatch(rule.lemma, frame.lemma)):
                    continue
                _apply_argument_rule(sentence, argument.span.start, argument.span.end, rule)
    for pattern, replacement in TEXT_RULES[language] + SPACING_RULES:
        replace_matches(sentence, re.compile(pattern), replacement)
    for quotation in reversed(list(re.finditer(r'"( *)[^"]*?( *)"', sentence.text))):
        if sentence.text.count('"') % 2 == 0:
            replace_range(sentence, *quotation.span(2), "")
            replace_range(sentence, *quotation.span(1), "")
    trim_spans(sentence)


def _apply_argument_rule(sentence: Sentence, start: int, end: int, rule: ArgumentRule) -> None:
    text = sentence.text[start:end]
    is_capitalized = start == 0 and text[:1].isupper()
    if match := re.match(rule.pattern, text[0].lower() + text[1:] if is_capitalized else text):
        replacement = match.expand(rule.replacement) if isinstance(rule.replacement, str) else rule.replacement(match)
        predicates = [frame.predicate for frame in sentence.frames if frame.predicate.start == start]
        frames = [frame for frame in sentence.frames if frame.predicate in predicates]
        replace_range(sentence, start, start + match.end(), replacement.capitalize() if is_capitalized else replacement)
        # An inserted preposition is part of the argument, but not of the infinitive that it precedes.
        for frame in frames:
            frame.predicate.start += len(replacement) - match.end()
