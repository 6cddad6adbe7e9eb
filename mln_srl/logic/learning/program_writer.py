"""Writes a program with its learned weights as `.mln` text."""

import re
from collections.abc import Iterator, Mapping

from mln_srl.logic.grounding.facts import Table
from mln_srl.logic.grounding.planner import Schema
from mln_srl.logic.language.formulas import PRECEDES, Comparison, Constant, format_constant, get_conjuncts, walk
from mln_srl.logic.language.program import Program, Rule
from mln_srl.logic.language.writer import format_declaration

# A quoted constant, a predicate, or a term with any `+` before it.
WORD = re.compile(r"""["“”](?:[^"“”\\]|\\.)*["“”]|[^\s(),]+(?=\s*\()(?<!\bv)|\+?(\??[^\W\d][\w'-]*)""")


def format_program(program: Program, schema: Schema, weights: Mapping[Rule, Table]) -> str:
    """Return the text of `program` with the learned `weights`, and its templates expanded by the names in `schema`."""
    lines = [
        f"{type_name} = {{{', '.join(map(format_constant, members))}}}"
        for type_name, members in program.domains.items()
    ]
    lines += ["", *map(format_declaration, program.declarations.values()), ""]
    for rule in program.rules:
        if rule in weights and (rule.expanded or len(weights[rule].rows)):
            lines += _format_learned_rules(rule, schema, weights[rule])
            continue
        ordered = [
            part for part in get_conjuncts(rule.filter) if isinstance(part, Comparison) and part.operator == PRECEDES
        ]
        if unique := [
            variable.name for variable in rule.expanded if any(variable in (part.left, part.right) for part in ordered)
        ]:
            lines.append(f"#unique{{{','.join(unique)}}}")
        text = _substitute_constants(rule, {})
        if rule.hard:
            lines.append(f"{text.removesuffix('.')}.")
        elif rule.fixed:
            lines += ["#fixweight", f"{rule.weight!r} {text}"]
        else:
            lines += ["// The training data says nothing about this formula.", f"{rule.weight!r} {text}"]
    return "\n".join(lines).strip() + "\n"


def _format_learned_rules(rule: Rule, schema: Schema, table: Table) -> Iterator[str]:
    variables = schema.weight_columns(rule)
    names = [schema.symbols.get_names(rule.types[variable]) for variable in variables]
    assert table.values is not None
    for row, weight in sorted(zip(table.rows.tolist(), table.values.tolist(), strict=True)):
        constants = {
            variable.name: format_constant(type_names[code])
            for variable, type_names, code in zip(variables, names, row, strict=True)
        }
        yield f"{weight:.6f} {_substitute_constants(rule, constants)}"


def _substitute_constants(rule: Rule, constants: Mapping[str, str]) -> str:
    """Return the text of `rule` with `constants` for some variables. It means the same in a file of any dialect."""
    terms = list(walk(rule.whole))
    quoted = {term.name: format_constant(term.name) for term in terms if isinstance(term, Constant)}
    other_names = {getattr(term, "name", "") for term in terms if not isinstance(term, Constant)}

    def replace_word(match: re.Match[str]) -> str:
        name = match[1]
        if name in constants:
            return constants[name]
        return quoted[name] if name in quoted and name not in other_names else match[0]

    return WORD.sub(replace_word, rule.text)
