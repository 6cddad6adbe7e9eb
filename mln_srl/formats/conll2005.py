"""The bracket columns of CoNLL-2005, as output."""

from mln_srl.document import Sentence
from mln_srl.formats.conll_blocks import WordColumns, format_block
from mln_srl.formats.writer import Writer, WriterContext


def create_writer(_context: WriterContext) -> Writer:
    """Return a writer of one block for each sentence."""
    return Writer(format_conll2005, needs_words=True)


def format_conll2005(sentence: Sentence) -> str:
    """Return `sentence` as a column of words, one of predicate lemmas, and one of brackets for each predicate."""
    columns = WordColumns(sentence)
    rows = [[form, "-", *["*"] * len(sentence.frames)] for form in columns.forms]
    for column, frame in enumerate(sentence.frames, 2):
        predicate = columns.find_first(frame.predicate)
        rows[predicate][1] = columns.lemmas[predicate]
        for role, span in [("V", frame.predicate), *((argument.role, argument.span) for argument in frame.arguments)]:
            first_row = rows[columns.find_first(span)]
            first_row[column] = f"({role}{first_row[column]}"
            rows[columns.find_last(span)][column] += ")"
    return format_block(rows)
