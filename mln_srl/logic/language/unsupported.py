"""Names the features of other engines that this one lacks, in place of a bare syntax error."""

import re

from mln_srl.errors import Diagnostic
from mln_srl.logic.language.source import STRING_OR_COMMENT, Statement

NESTED_TERM = r"\w\((?:[\w?+\s]*,)*\s*(?!logx?\(|exp\(|sqrt\(|domSize\()[^\W\d]\w*\([\w?\s,]*\)\s*[,)]"
# A pattern, the feature, and what to write instead. The first match wins.
FEATURES = [
    (r"^\s*#fuzzy", "pracmln's fuzzy truth is", "weigh a formula by a fact's real value"),
    (r"^\s*#AdaptiveMLNDependency", "ProbCog's adaptive dependencies are", "use domSize in the weight"),
    (r"^\s*(?:P|R|SE)\(.*\)\)\s*=\s*[0-9.]+\s*$", "probability constraints are", "give the formula a weight"),
    (r"(?<![\w$])\$\w+", "pracmln's $variables are", "write the value in the weight"),
    (r"(?<!\w)count\s*\(.*\(.*\)\s*[<>=]", "pracmln's count constraints are", "use ATMOST, ATLEAST or EXACTLY"),
    (r":[-=]", "Tuffy's Datalog and scoping rules are", "write a hard formula, or put the facts in the evidence"),
    (r"^\s*[a-z]\w*\s*:\s", "Tuffy's variable weights are", "multiply the formula by a fact's real value"),
    (r"^\s*(?:\*\*|@)\s*[^\W\d]\w*\([^()]*\)\s*$", "Tuffy's ** and @ declarations are", "close a predicate with *"),
    (r"\[[^\]]*(?:[+*/%]|\s-\s)[^\]]*\]", "Tuffy's arithmetic in filters is", "put the result in the evidence"),
    (r"^\s*[^\W\d]\w*\s+[^\W\d]\w*\([\w\s,]*\)\s*$", "Alchemy's functions are", "declare MotherOf(person, person!)"),
    (NESTED_TERM, "Alchemy's functions are", "use a predicate with a ! argument"),
    (r"\w\([\w\s,]*[^\W\d]\s*[+*/%]\s*\w+[\w\s,]*\)", "Alchemy's arithmetic on terms is", "list the results as facts"),
]


def find_unsupported_feature(statement: Statement) -> Diagnostic | None:
    """Return a diagnostic that names the feature that a rejected `statement` uses, if it is a known one."""
    # Some patterns are quadratic, and a longer statement has a length error of its own.
    text = STRING_OR_COMMENT.sub(lambda match: "_" * len(match[0]), statement.text[:1000])
    for pattern, feature, advice in FEATURES:
        if match := re.search(pattern, text):
            offset = match.end() - len(match[0].lstrip())
            return Diagnostic(statement.location(offset), f"{feature} not supported; {advice} instead")
    return None
