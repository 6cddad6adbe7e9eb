"""Translates an annotated corpus with Apertium, and prints it as jsonl with the annotation projected.

    python scripts/translate_corpus.py --lang it --route spa-cat,cat-ita --route spa-ita --cache DIR ancora-train.zip

Each sentence is translated by every route, and the translation with the fewest errors is printed.
"""

import argparse
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePath

from apertium import CHUNK_SIZE, SOURCE_WORD, analyze_forms, translate_texts
from post_editing import iter_italian_cognates, post_edit_sentence
from word_alignment import TARGET_WORD, Translation, TranslationParser, align_words, count_leading_auxiliaries

from mln_srl.corpus.reader import read_corpus
from mln_srl.document import Argument, Frame, Sentence, Span
from mln_srl.formats.jsonl import format_jsonl
from mln_srl.runtime.parallel import count_cores, map_in_parallel

# The words that may precede a predicate within the translation of one source word: "vendió" is "va vendre".
AUXILIARIES = {
    "ca": frozenset(
        str.split(
            "va van vaig vas vam vau vàrem vares varen ha han he has hem heu havia havien es s' se em m' et t' ens us "
            "el l' la els les li ho hi en n' d' de no que a"
        )
    ),
    "it": frozenset(
        str.split(
            "ha hanno ho hai abbiamo avete aveva avevano avevo abbia abbiano avesse avrebbe è sono sei siamo siete era "
            "erano ero fu furono sia siano stato stata stati state si mi ti ci c' vi lo la l' li le gli ne non di d' a "
            "da che il i un una più sta stava stanno va vanno"
        )
    ),
}
ANALYZER_PAIRS = {"ca": "cat-spa", "it": "ita-cat"}
# By the source predicate's tag, the tags of a valid translation, in order of priority. Participles are ambiguous.
COMPATIBLE_TAGS = {None: ["VERB", "NOUN", "ADJ"], "VERB": ["VERB"], "NOUN": ["NOUN"], "ADJ": ["ADJ", "VERB"]}
# An argument is lost if these are all that remains of it.
LINKING_WORDS = {"di", "de", "d'", "a", "ha"}
UNKNOWN_FORM = re.compile(r"\*+([a-zà-ú·]{5,})\b")
ANCORA_VERB_CLASS = re.compile(r"[A-D]\d*")
LOST_PREDICATE_COST = 10
Analyses = Mapping[str, Mapping[str, str]]


def translate_chunk(
    sentences: Sequence[Sentence],
    routes: Sequence[Sequence[str]],
    language: str,
    cache_directory: Path,
    partial_ok: bool,
) -> list[Sentence]:
    """Return the best translation of each of `sentences` by `routes`, in order.

    A sentence that loses a predicate is omitted, since a model would learn that the word is not one. If `partial_ok`
    is true, it is omitted only if it loses all of them.
    """
    candidates = [list(_iter_projections(sentences, route, language, cache_directory)) for route in routes]
    results = []
    for index, (source, *projections) in enumerate(zip(sentences, *candidates, strict=True)):
        # Routes differ in style (passato remoto or prossimo), so every third tie goes to the last route.
        _, best = min(reversed(projections) if index % 3 == 0 else projections, key=lambda pair: pair[0])
        post_edit_sentence(best, language)
        if best.text and (best.frames if partial_ok else len(best.frames) == len(source.frames)):
            results.append(best)
    return results


def _iter_projections(
    sentences: Sequence[Sentence], route: Sequence[str], language: str, cache_directory: Path
) -> Iterator[tuple[int, Sentence]]:
    """Yield the error cost and the annotated translation of each of `sentences`."""
    page = translate_texts([sentence.text for sentence in sentences], route, cache_directory)
    parser = TranslationParser()
    parser.feed(_replace_with_cognates(page) if language == "it" else page)
    words = {word for translation in parser.translations.values() for word in TARGET_WORD.findall(translation.text)}
    analyses = analyze_forms(map(_get_bare_form, words), ANALYZER_PAIRS[language])
    for index, source in enumerate(sentences):
        translation = parser.translations[index]
        frames = list(_project_frames(source, translation, analyses, AUXILIARIES[language]))
        cost = LOST_PREDICATE_COST * (len(source.frames) - len(frames)) + translation.unknown_word_count
        cost += sum(len(frame.arguments) for frame in source.frames) - sum(len(frame.arguments) for frame in frames)
        yield cost, Sentence(source.source, 0, translation.text, frames)


def _replace_with_cognates(page: str) -> str:
    """Replace each untranslated word in `page` with its Italian cognate, if the Italian dictionary has one."""
    cognates = {form: list(iter_italian_cognates(form)) for form in set(UNKNOWN_FORM.findall(page))}
    analyses = analyze_forms((cognate for forms in cognates.values() for cognate in forms), ANALYZER_PAIRS["it"])
    return UNKNOWN_FORM.sub(
        lambda match: next((form for form in cognates[match[1]] if form in analyses), match[0]), page
    )


def _get_bare_form(word: str) -> str:
    """Return `word` in lower case, without Catalan enclitics."""
    return re.split("[-']", word)[0].lower()


def _project_frames(
    source: Sentence, translation: Translation, analyses: Analyses, auxiliaries: frozenset[str]
) -> Iterator[Frame]:
    text = translation.text
    starts = [word.start() for word in SOURCE_WORD.finditer(source.text)]

    def get_indices(span: Span) -> list[int]:
        return [index for index, start in enumerate(starts) if span.start <= start < span.end]

    def collect_words(span: Span, alignment: Mapping[int, list[Span]]) -> list[Span]:
        words = {word.start: word for index in get_indices(span) for word in alignment[index]}
        return [words[start] for start in sorted(words)]

    def get_lemma(word: Span, frame: Frame) -> str | None:
        tags = ["VERB", "ADJ"] if ANCORA_VERB_CLASS.fullmatch(frame.name or "") else COMPATIBLE_TAGS[frame.pos]
        lemmas = analyses.get(_get_bare_form(text[word.start : word.end]), {})
        return next((lemmas[tag] for tag in tags if tag in lemmas), None)

    predicate_indices = {index for frame in source.frames for index in get_indices(frame.predicate)}
    own_words, group_words = align_words(translation, predicate_indices, auxiliaries)
    used_starts = set()
    for frame in source.frames:
        for alignment in (own_words, group_words):
            words = collect_words(frame.predicate, alignment)
            words = words[count_leading_auxiliaries(words, text, auxiliaries) :]
            if word := next((word for word in words if get_lemma(word, frame)), None):
                break
        if not word or word.start in used_starts:
            continue
        used_starts.add(word.start)
        arguments = []
        for argument in frame.arguments:
            if argument.span.start <= frame.predicate.start < argument.span.end:
                # In FrameNet, an element may be or include its target.
                targets = sorted([word, *collect_words(argument.span, own_words)], key=lambda target: target.start)
            else:
                targets = collect_words(argument.span, own_words)
                left = [target for target in targets if target.start < word.start]
                right = [target for target in targets if target.start > word.start]
                targets = max(left, right, key=len)
            if any(text[target.start : target.end] not in LINKING_WORDS for target in targets):
                span = Span(targets[0].start, targets[-1].end)
                arguments.append(Argument(argument.role, span, bounded=argument.bounded))
        predicate = Span(word.start, word.start + len(_get_bare_form(text[word.start : word.end])))
        yield Frame(predicate, get_lemma(word, frame) or "", frame.name, arguments, pos=frame.pos)


def read_source_corpus(path: Path) -> list[Sentence]:
    """Return the sentences at `path`. Each `source` is the line's own in a jsonl file, or else the file's base name."""
    sentences = read_corpus([path], nouns=True)
    for sentence in sentences:
        sentence.source = PurePath(sentence.source).name
    if path.suffix == ".jsonl":
        for sentence, line in zip(sentences, path.read_text("utf-8").splitlines(), strict=True):
            sentence.source = json.loads(line).get("source", sentence.source)
    return sentences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--lang", required=True, choices=AUXILIARIES, help="the target language")
    parser.add_argument("--route", required=True, action="append", help="Apertium's pairs in order: eng-spa,spa-ita")
    parser.add_argument("--cache", required=True, type=Path, help="the directory for Apertium's raw output")
    parser.add_argument("--partial", action="store_true", help="keep a sentence that loses some of its predicates")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    sentences = read_source_corpus(options.corpus)
    translate = partial(
        translate_chunk,
        routes=[route.split(",") for route in options.route],
        language=options.lang,
        cache_directory=options.cache,
        partial_ok=options.partial,
    )
    chunks = [sentences[start : start + CHUNK_SIZE] for start in range(0, len(sentences), CHUNK_SIZE)]
    for chunk in map_in_parallel(translate, chunks, count_cores()):
        for sentence in chunk:
            print(format_jsonl(sentence))


if __name__ == "__main__":
    main()
