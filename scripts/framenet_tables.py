"""Compiles what Italian takes from English FrameNet: its frames, valence, typical fillers, and a lexicon.

    python scripts/framenet_tables.py --exclude-ids ids.txt --cache word-vectors.npz NLTK_DATA/corpora data/it

It needs the extra `train`. `docs/italian.md` describes each table.
"""

import argparse
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from framenet_reader import add_exclusion_option, iter_framenet_sentences
from noun_classes import Wordnet, write_rows
from word_clusters import write_clusters
from word_vectors import MODEL, embed_words, normalize_vectors

from mln_srl.formats.framenet import Annotation
from mln_srl.resources.language import NONE, load_language

DIMENSIONS = 64
MAX_CONTEXT_WORDS = 60
MAX_FRAMES = 9
WORDNETS = ["omw-1.4/ita/wn-data-ita.tab", "omw-1.4/iwn/wn-data-ita.tab", "extended_omw/wikt/wn-wikt-ita.tab"]
# By relation type, the maximum number of examples that a frame takes from a related frame.
BACKOFF_COUNTS = {"Inheritance": 6.0, "Using": 3.0, "Perspective_on": 1.0, "See_also": 1.0, "Subframe": 1.0}
# What each English preposition or conjunction becomes in Italian. Repetition sets the relative frequency.
MARKERS = {
    english: italian.split(",")
    for english, italian in re.findall(
        r"(\w+)=([^;]+);",
        """of=di,di,di,di,di,di,da; to=a,a,a,a,a,a,in,per,verso,da,fino; in=in,in,in,in,a,a,di,con;
        from=da,da,da,da,di,a; for=per,per,per,per,di,a,da; with=con,con,con,di,di,da,a; on=su,su,su,a,a,in,di;
        at=a,a,a,a,in,contro,per,di; by=da,con,per,a,di,entro; into=in,in,in,a,dentro;
        about=di,di,su,su,a,per,circa; as=come,come,da,a,mentre; over=su,su,sopra,per,oltre,in;
        through=attraverso,attraverso,per,tra,in; against=contro,contro,a,da; between=tra,fra; among=tra,fra;
        amongst=tra,fra; after=dopo; before=prima,davanti; during=durante,in; under=sotto; without=senza;
        towards=verso,verso,a; toward=verso,verso,a; across=attraverso,su,per,in; around=intorno,attorno,per,a;
        round=intorno,attorno,per,a; out=da,da,fuori,per; off=da; down=per,lungo,giù,su; up=su,per,lungo,fino;
        along=lungo,per; onto=su,su,a; upon=su,a,di; behind=dietro; near=vicino,presso; beside=accanto;
        within=in,entro; inside=dentro,in; outside=fuori; above=sopra,su; below=sotto; beneath=sotto; like=come;
        past=oltre,davanti; beyond=oltre; since=da,poiché; until=fino,finché; till=fino,finché;
        because=perché,a,poiché; when=quando; while=mentre; if=se; whether=se; although=sebbene,anche;
        though=sebbene,anche; despite=nonostante,malgrado; throughout=in,per; via=tramite,via; according=secondo;
        due=a,per; away=da; back=a,in; so=perché,affinché; where=dove; regarding=riguardo,su;
        concerning=riguardo,su; than=di,che;""",
    )
}
PERSONAL_PRONOUNS = set(
    str.split(
        "i me you he him she her we us who whom my your his our everyone someone nobody anyone myself himself herself"
    )
)
POSTMODIFIER_STARTS = {*MARKERS, "that", "which", "who", ",", "(", "and", "'s"}
Key = tuple[str, ...]


@dataclass
class FrameStatistics:
    """Counts over the annotated sentences of one frame."""

    targets: Counter[str] = field(default_factory=Counter)
    # By link, marker and element.
    valence: Counter[Key] = field(default_factory=Counter)
    # By element, and by link: the heads of the phrases.
    fillers: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    context: Counter[str] = field(default_factory=Counter)


def iter_links(annotation: Annotation, text: str, pos: str) -> Iterator[tuple[str, Sequence[str], str, list[str]]]:
    """Yield the Italian link, the possible markers, the name and the words of each element of `annotation`."""
    layers = annotation.layers
    target = layers["Target"][0][1]
    functions, types = ({span.start: name for name, span in layers.get(layer, [])} for layer in ("GF", "PT"))
    phrases = [(functions.get(span.start), types.get(span.start, "")) for _, span in layers.get("FE", [])]
    preceding_words = text[: target.start].lower().split()[-3:]
    transitive = any(function == "Obj" or phrase_type in ("Sfin", "QUO") for function, phrase_type in phrases)
    participle = not text[target.start : target.end].endswith(("ing", "s"))
    has_agent = any(text[span.start : span.end].startswith("by ") for _, span in layers.get("FE", []))
    has_auxiliary = bool({"be", "is", "are", "was", "were", "been", "being", "get", "got"} & set(preceding_words))
    passive = pos == "V" and participle and ("Obj", "NP") not in phrases and (has_auxiliary or has_agent)
    is_ditransitive = ("Obj", "NP") in phrases and ("Dep", "NP") in phrases
    for (role, span), (function, phrase) in zip(layers.get("FE", []), phrases, strict=True):
        words = text[span.start : span.end].lower().split() or [""]
        markers = [NONE]
        is_temporal = role in ("Time", "Duration", "Frequency")
        # The labeller gives no role to the target itself.
        if span.start <= target.start < span.end:
            continue
        if function in ("Ext", "Head"):
            link = "subject" if pos != "V" else "object" if passive else "actor" if transitive else "subject"
        elif function == "Obj" and pos == "V":
            dative = is_ditransitive and role in (
                "Recipient",
                "Addressee",
                "Buyer",
                "Beneficiary",
                "Student",
                "Borrower",
            )
            link, markers = ("oblique", ["a"]) if dative else ("object", markers)
        elif phrase == "Poss":
            link, markers = "oblique", ["di"]
        elif phrase in ("PP", "PPing", "PPinterrog", "Sub") and words[0] in MARKERS:
            link, markers = {"PPing": "infinitive", "Sub": "adverbial"}.get(phrase, "oblique"), MARKERS[words[0]]
            link, markers = ("actor", [NONE]) if passive and words[0] == "by" else (link, markers)
        elif phrase.startswith("VP") or phrase in ("Sto", "Sforto"):
            link, markers = "infinitive", ["per"] if role == "Purpose" else ["a", "a", "di", "di", "di", "da", NONE]
        elif phrase.startswith("S") or phrase == "QUO":
            link = "clause"
        elif phrase in ("AVP", "AJP", "A", "Num"):
            link = "adverb" if phrase == "AVP" else "modifier"
        elif phrase in ("NP", "N") and pos == "N":
            link, markers = "oblique", ["di"]
        elif phrase == "NP":
            link = "object" if pos == "V" and not is_temporal and (is_ditransitive or passive) else "oblique"
        else:
            continue
        yield f"{pos}.{link}", markers, role, words


def find_head(words: Sequence[str]) -> str:
    if words[0] in MARKERS and len(words) > 1:
        words = words[1:]
    return words[
        next((index for index, word in enumerate(words) if index and word in POSTMODIFIER_STARTS), len(words)) - 1
    ]


def count_annotations(
    framenet_directory: Path, excluded_ids_path: Path
) -> tuple[defaultdict[str, FrameStatistics], Counter[Key]]:
    """Return the statistics of each frame, and the number of examples of each (lexical unit, frame)."""
    frame_statistics: defaultdict[str, FrameStatistics] = defaultdict(FrameStatistics)
    unit_counts: Counter[Key] = Counter()
    for source, (_, text, annotations) in iter_framenet_sentences(framenet_directory, excluded_ids_path):
        if not source.startswith("lu/"):
            continue
        unit_counts.update((annotation.lexical_unit, annotation.frame) for annotation in annotations)
        for annotation in annotations:
            if (pos := annotation.lexical_unit.rpartition(".")[2].upper()) not in ("V", "N", "A"):
                continue
            statistics = frame_statistics[annotation.frame]
            statistics.targets[pos] += 1
            for link, markers, role, words in iter_links(annotation, text, pos):
                for marker in markers:
                    statistics.valence[link, marker, role] += 1 / len(markers)
                statistics.context.update(word for word in words if word.isalpha() and len(word) > 3)
                if not link.endswith(("clause", "infinitive", "adverbial")):
                    statistics.fillers[role][find_head(words)] += 1
                    statistics.fillers[link][find_head(words)] += 1
    return frame_statistics, unit_counts


def apply_backoff(frame_statistics: defaultdict[str, FrameStatistics], framenet_directory: Path) -> None:
    """Smooth `frame_statistics` in place with the counts of parents and children, and in a second round of siblings."""
    relations = []
    for relation_type in ElementTree.parse(framenet_directory / "frRelation.xml").getroot():
        for relation in relation_type if relation_type.get("name") in BACKOFF_COUNTS else ():
            pairs = [
                (element_relation.attrib["superFEName"], element_relation.attrib["subFEName"])
                for element_relation in relation
            ]
            parent_frame, child_frame, max_count = (
                relation.attrib["superFrameName"],
                relation.attrib["subFrameName"],
                BACKOFF_COUNTS[relation_type.attrib["name"]],
            )
            relations += [
                (parent_frame, child_frame, dict(pairs), max_count),
                (child_frame, parent_frame, {b: a for a, b in pairs}, max_count / 2),
            ]
    observed = dict(frame_statistics)
    for _ in range(2):
        previous_round = dict(frame_statistics)
        smoothed = defaultdict(FrameStatistics)
        for source, frame, roles, max_count in [*((name, name, None, math.inf) for name in observed), *relations]:
            source_statistics = (observed if roles is None else previous_round).get(source, FrameStatistics())
            statistics = smoothed[frame]
            scale = {pos: min(1.0, max_count / count) for pos, count in source_statistics.targets.items()}
            statistics.targets.update({pos: count * scale[pos] for pos, count in source_statistics.targets.items()})
            for (link, marker, role), count in source_statistics.valence.items():
                if name := role if roles is None else roles.get(role):
                    statistics.valence[link, marker, name] += count * scale[link[0]]
            for role, heads in source_statistics.fillers.items():
                if name := role if roles is None else roles.get(role):
                    share = min(1.0, max_count / heads.total())
                    statistics.fillers[name].update(
                        {head: count * share for head, count in heads.most_common(None if roles is None else 30)}
                    )
            statistics.context = observed.get(frame, FrameStatistics()).context
        frame_statistics.update(smoothed)


def normalize_counts(counts: Iterable[tuple[Key, float]], smoothing_count: float) -> dict[Key, float]:
    """Return the relative frequency of each key among the keys that differ from it only in the last column."""
    summed: Counter[Key] = Counter()
    totals: Counter[Key] = Counter()
    for key, count in counts:
        summed[key] += count
        totals[key[:-1]] += count
    return {
        key: share for key, count in summed.items() if (share := count / (totals[key[:-1]] + smoothing_count)) >= 0.02
    }


def build_valence_tables(
    frame_statistics: dict[str, FrameStatistics], classes: dict[str, str]
) -> dict[str, dict[Key, float]]:
    rows = [
        (frame, *key, count)
        for frame, statistics in frame_statistics.items()
        for key, count in statistics.valence.items()
    ]
    link_rates: Counter[Key] = Counter()
    for frame, link, marker, _, count in rows:
        link_rates[frame, link, marker] += count / (frame_statistics[frame].targets[link[0]] + 1)
    fillers = (
        (
            (
                frame,
                "noun.person" if head in PERSONAL_PRONOUNS else classes.get(head) or classes.get(head[:-1], NONE),
                role,
            ),
            count,
        )
        for frame, statistics in frame_statistics.items()
        for role, heads in statistics.fillers.items()
        if "." not in role
        for head, count in heads.items()
    )
    return {
        "valence": normalize_counts((((f, link, m, r), n) for f, link, m, r, n in rows), 0.4),
        "valence_by_link": normalize_counts((((f, link, r), n) for f, link, _, r, n in rows), 0.5),
        "valence_by_marker": normalize_counts((((f, m, r), n) for f, _, m, r, n in rows if m != NONE), 0.4),
        "valence_by_class": normalize_counts(fillers, 1.0),
        "takes": {key: min(share, 1.0) for key, share in link_rates.items() if share >= 0.003},
    }


def build_lexicon(
    units: list[tuple[str, str, str, int]],
    words: dict[tuple[str, str], set[str]],
    wordnet: Wordnet,
    vector: dict[str, np.ndarray],
) -> dict[tuple[str, str], list[tuple[str, float, float]]]:
    """Return the frames of each Italian (lemma, pos), with their shares by translation and by vector similarity."""
    senses: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for lemma, pos, frame, count in units:
        senses[lemma, pos][frame] += math.log(3 + count)
    entries = {}
    for pos in "VNA":
        unit_rows = [
            (_format_english_lemma(lemma, unit_pos), frame, unit_pos == pos) for lemma, unit_pos, frame, _ in units
        ]
        matrix, pos_penalty = (
            np.array([vector[name] for name, _, _ in unit_rows]),
            np.array([0.0 if is_same_pos else 0.06 for *_, is_same_pos in unit_rows]),
        )
        polysemy_weights = np.array([len(senses[lemma, unit_pos]) ** -0.5 for lemma, unit_pos, _, _ in units])
        for lemma in (lemma for lemma, unit_pos in words if unit_pos == pos):
            translation_scores: Counter[str] = Counter()
            for synset in words[lemma, pos]:
                related_synsets = [(synset, 1.0), *((hypernym, 0.15) for hypernym in wordnet.hypernyms[synset])]
                for english, weight in (
                    (word, w * share) for item, w in related_synsets for word, share in wordnet.members[item].items()
                ):
                    frames = senses.get((english, pos), Counter())
                    for frame, size in frames.items():
                        translation_scores[frame] += weight * size / frames.total()
            similarity = matrix @ vector[lemma] - pos_penalty
            similarity_scores = Counter[str]()
            for index in np.argpartition(-similarity, 25)[:25].tolist():
                similarity_scores[unit_rows[index][1]] += polysemy_weights[index] * math.exp(
                    (similarity[index] - 0.8) / 0.04
                )
            translation_total = translation_scores.total() + 0.25
            similarity_total = similarity_scores.total() + 0.5
            scored = [
                (frame, translation_scores[frame] / translation_total, similarity_scores[frame] / similarity_total)
                for frame in {*translation_scores, *similarity_scores}
            ]
            entries[lemma, pos] = [
                item
                for index, item in enumerate(
                    sorted(scored, key=lambda item: (-item[1] - item[2], item[0]))[:MAX_FRAMES]
                )
                if max(item[1:]) >= 0.005 or index < 3
            ]
    return entries


def build_cluster_entries(
    entries: dict[tuple[str, str], list[tuple[str, float, float]]],
) -> dict[tuple[str, str], list[tuple[str, float, float]]]:
    """Return the pooled frames of each word cluster, the fallback for lemmas that are not in `entries`."""
    clusters = load_language("it").clusters
    pooled = defaultdict(Counter)
    for (lemma, pos), frames in entries.items():
        if lemma in clusters:
            pooled[f"~{clusters[lemma].split()[1]}", pos].update(
                {frame: translation_share + similarity_share for frame, translation_share, similarity_share in frames}
            )
    return {
        key: [(frame, 0.0, n / (frames.total() + 2)) for frame, n in frames.most_common(4)]
        for key, frames in pooled.items()
    }


def _format_english_lemma(lemma: str, pos: str) -> str:
    return f"to {lemma}" if pos == "V" else lemma


def main(corpora_directory: Path, cache_file: Path, output_directory: Path, excluded_ids_path: Path) -> None:
    framenet_directory = corpora_directory / "framenet_v17"
    wordnet = Wordnet(corpora_directory / "wordnet")
    frame_statistics, unit_counts = count_annotations(framenet_directory, excluded_ids_path)
    elements = {}
    units = []
    for path in sorted(framenet_directory.glob("frame/*.xml")):
        root = ElementTree.parse(path).getroot()
        elements[root.attrib["name"]] = {
            item.attrib["name"]: item.get("coreType") == "Core" for item in root.iterfind("{*}FE")
        }
        for unit in root.iterfind("{*}lexUnit[{*}sentenceCount]"):
            if unit.get("POS") in ("V", "N", "A") and unit.get("status") != "Problem":
                lemma = re.sub(r"[ _]*[(\[].*[)\]]", "", unit.attrib["name"].rpartition(".")[0]).lower()
                frame = root.attrib["name"]
                units.append((lemma, unit.attrib["POS"], frame, unit_counts[unit.attrib["name"], frame]))
    apply_backoff(frame_statistics, framenet_directory)

    words: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for name in WORDNETS:
        for synset, lemma in wordnet.iter_translations(corpora_directory / name):
            if synset[-1] != "r" and lemma.isalpha() and lemma.islower():
                words[re.sub("rsi$", "re", lemma) if synset[-1] == "v" else lemma, synset[-1].upper()].add(synset)
    frame_frequencies = Counter(word for statistics in frame_statistics.values() for word in statistics.context)
    contexts = {
        frame: dict(
            Counter(
                {
                    w: n**0.5 * math.log(len(frame_statistics) / frame_frequencies[w])
                    for w, n in statistics.context.items()
                    if frame_frequencies[w] > 2
                }
            ).most_common(MAX_CONTEXT_WORDS)
        )
        for frame, statistics in frame_statistics.items()
    }
    heads = Counter(
        head
        for statistics in frame_statistics.values()
        for role, members in statistics.fillers.items()
        if "." in role
        for head in members
    )
    italian = sorted(
        {lemma for lemma, _ in words}
        | set(
            str.split(
                "io tu lui lei noi voi loro me te lo la gli le mi ti ci vi chi che questo quello ciò suo mio "
                "tuo nostro ieri oggi domani qui lì molto sempre già poi ora"
            )
        )
    )
    english = {
        *(_format_english_lemma(lemma, pos) for lemma, pos, _, _ in units),
        *(w for item in contexts.values() for w in item),
    }
    names = sorted({*italian, *english, *(head for head, count in heads.items() if count > 2 and head.isalpha())})
    encoded = embed_words(names, cache_file)
    entries = build_lexicon(units, words, wordnet, dict(zip(names, encoded, strict=True)))

    centred = encoded - encoded.mean(axis=0)
    reduced = dict(
        zip(
            names,
            normalize_vectors(centred @ np.linalg.svd(centred[::4], full_matrices=False)[2][:DIMENSIONS].T),
            strict=True,
        )
    )

    def compute_weighted_sum(weights: dict[str, float]) -> np.ndarray:
        return sum(
            (weight * reduced[word] for word, weight in weights.items() if word in reduced), np.zeros(DIMENSIONS)
        )

    for lemma, pos, frame, _ in units:
        contexts.setdefault(frame, {}).setdefault(_format_english_lemma(lemma, pos), 3.0)
    filler_vectors = {
        (frame, role): compute_weighted_sum({w: n**0.7 for w, n in members.items()})
        for frame, statistics in frame_statistics.items()
        for role, members in statistics.fillers.items()
        if members.total() >= 2
    }
    vectors = {
        "words": {word: reduced[word] for word in italian},
        "contexts": {f: compute_weighted_sum(w) for f, w in contexts.items()},
    }
    vectors["fillers"] = {" ".join(key): item for key, item in filler_vectors.items()}
    arrays = {}
    for name, table in vectors.items():
        arrays |= {
            f"{name} names": encode_names(table),
            name: np.round(127 * normalize_vectors(np.array([*table.values()]))).astype(np.int8),
        }
    for name, table in build_valence_tables(frame_statistics, wordnet.get_noun_classes()).items():
        symbols, codes = np.unique(np.array(sorted(table)), return_inverse=True)
        values = np.array([table[key] for key in sorted(table)], np.float16)
        arrays |= {
            f"{name} names": encode_names(symbols),
            name: codes.reshape(len(table), -1).T.astype(np.int16),
            f"{name} values": values,
        }
    np.savez_compressed(output_directory / "framenet.npz", **arrays)

    def format_rate(frame: str, role: str) -> str:
        statistics = frame_statistics[frame]
        role_count = sum(count for key, count in statistics.valence.items() if key[2] == role)
        return f"{role_count / (statistics.targets.total() + 1):.2f}"

    write_rows(
        output_directory / "frames.tsv.gz",
        ["The frames of FrameNet 1.7 (ICSI, CC BY 3.0): element, how often it is said, and * if it is core."],
        (
            [frame, *(f"{role} {format_rate(frame, role)}{' *' if core else ''}" for role, core in members.items())]
            for frame, members in elements.items()
        ),
    )
    description = "then each frame with its percentages by translation and by resemblance."
    write_clusters(output_directory / "lemma_clusters.tsv.gz", vectors["words"], MODEL)
    write_rows(output_directory / "lexicon.tsv.gz", [f"Lemma and word class, {description}"], format_entries(entries))
    write_rows(
        output_directory / "cluster_frames.tsv.gz",
        [f"A cluster of spaCy's word vectors (CC BY-NC-SA 3.0) and a word class, {description}"],
        format_entries(build_cluster_entries(entries)),
    )


def format_entries(entries: dict[tuple[str, str], list[tuple[str, float, float]]]) -> Iterator[list[str]]:
    for (lemma, pos), senses in sorted(entries.items()):
        shares = (f"{frame} {100 * translates:.0f} {100 * resembles:.0f}" for frame, translates, resembles in senses)
        yield [f"{lemma} {pos}", *shares]


def encode_names(names: Iterable[str]) -> np.ndarray:
    return np.frombuffer("\n".join(names).encode(), np.uint8)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for positional in ("corpora_directory", "output_directory"):
        parser.add_argument(positional, type=Path)
    parser.add_argument("--cache", type=Path, required=True, metavar="FILE", help="keeps the word vectors between runs")
    add_exclusion_option(parser)
    options = parser.parse_args()
    main(options.corpora_directory, options.cache, options.output_directory, options.exclude_ids)
