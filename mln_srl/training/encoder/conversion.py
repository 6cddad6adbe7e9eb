"""Annotated sentences to examples on the encoder's own tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence

from mln_srl.document import Frame, Sentence, Span, Token
from mln_srl.syntax.tokenizer import Tokens
from mln_srl.training.encoder.examples import Example, Filler, Target

FEATURES = str.split(
    "Case Clitic Definite Degree Enclitic Gender Mood NumType Number Person Polarity Poss PrepCase PronType Reflex "
    "Tense VerbForm"
)
# Other subtypes are particular to one treebank, and are reduced to their universal relation.
RELATION_SUBTYPES = str.split(
    "acl:relcl aux:pass csubj:pass det:poss det:predet expl:impers expl:pass expl:pv flat:name nsubj:pass obl:agent "
    "obl:arg"
)


def convert_sentence(sentence: Sentence, tokens: Tokens, treebank: str, layers: Collection[str]) -> Example:
    """Return `sentence` as an example.

    Args:
        sentence: the annotation. Its tree is used if it has one.
        tokens: the tokens of its text, with the same offsets.
        treebank: the name of its syntactic conventions.
        layers: those of "verbs", "nouns" and "frames" that its frames annotate.
    """
    example = Example(treebank, tokens.words)
    if sentence.words:
        _add_syntax(example, sentence.words, tokens)
    for layer in layers:
        frames = [
            frame for frame in sentence.frames if layer == "frames" or (frame.pos == "NOUN") == (layer == "nouns")
        ]
        targets = (_convert_frame(frame, tokens) for frame in frames)
        setattr(example, layer, list({target.token: target for target in targets if target}.values()))
    return example


def _find_token_range(span: Span, tokens: Tokens) -> range:
    return range(bisect_right(tokens.ends, span.start), bisect_left(tokens.starts, span.end))


def _convert_frame(frame: Frame, tokens: Tokens) -> Target | None:
    predicate = _find_token_range(frame.predicate, tokens)
    spans = ((argument, _find_token_range(argument.span, tokens)) for argument in frame.arguments)
    fillers = [Filler(argument.role, span[0], span[-1], argument.bounded) for argument, span in spans if span]
    return Target(predicate[0], frame.name, fillers) if predicate else None


def _add_syntax(example: Example, words: Sequence[Token], tokens: Tokens) -> None:
    """A token of several words takes the annotation of the highest. The other tokens of a split word attach to one."""
    members: list[list[int]] = [[] for _ in tokens.forms]
    owners = []
    for index, word in enumerate(words):
        covered = _find_token_range(Span(word.start, word.end), tokens)
        nearest = min(covered.start, len(members) - 1)
        owners.append(next((token for token in covered if any(map(str.isalnum, tokens.forms[token]))), nearest))
        members[owners[-1]].append(index)
    word_starts = [word.start for word in words]
    rows = []
    for token, (form, own) in enumerate(zip(tokens.words, members, strict=True)):
        if not own:
            whole = max(bisect_right(word_starts, tokens.starts[token]) - 1, 0)
            tag, relation = (words[whole].pos, "flat") if any(map(str.isalnum, form)) else ("PUNCT", "punct")
            rows.append((tag, "", form, owners[whole], relation))
            continue
        top = next((words[index] for index in own if words[index].head not in own), None)
        word = top if top and not any(words[index].head == index for index in own) else words[own[0]]
        features = [feature for feature in word.morphology.split("|") if feature.partition("=")[0] in FEATURES]
        if enclitic_count := sum(words[index].pos == "PRON" for index in own[1:]):
            features.append(f"Enclitic={min(enclitic_count, 2)}")
        head = owners[word.head]
        relation = word.label if word.label in RELATION_SUBTYPES else word.label.partition(":")[0]
        is_verbatim = word.pos in ("PROPN", "PUNCT", "SYM", "X") or not any(map(str.isalpha, form))
        lemma = form if is_verbatim else "" if form != tokens.forms[token] else word.lemma.lower()
        rows.append((word.pos, "|".join(sorted(features)), lemma, head, "ROOT" if head == token else relation))
    example.tags, example.features, example.lemmas, example.heads, example.relations = map(
        list, zip(*rows, strict=True)
    )
