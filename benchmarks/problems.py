"""Random problems for the engine's benchmark and its comparison with pracmln."""

import random
from dataclasses import dataclass

CORE = [f"A{n}" for n in range(6)]
ROLES = ["None", *CORE, *(f"M{n}" for n in range(33))]
TOKEN_COUNT = 25
PREDICATE_COUNT = 3
CANDIDATE_COUNT = 8
CLAUSE_COUNT = 50

SMOKERS = """Smokes(person)
Cancer(person)
Friends(person, person)
1.126769 Smokes(x) => Cancer(x)
1.577776 Friends(x, y) => (Smokes(x) <=> Smokes(y))
"""


def build_smokers_evidence(people: int, friendships: int, seed: int = 0) -> str:
    """Evidence in which a tenth of the people are known to smoke and a tenth known not to."""
    generator = random.Random(seed)
    lines = [f"person = {{{', '.join(f'P{n}' for n in range(people))}}}"]
    for _ in range(friendships):
        left, right = generator.sample(range(people), 2)
        lines += [f"Friends(P{left}, P{right})", f"Friends(P{right}, P{left})"]
    lines += [f"{'!' if n % 2 else ''}Smokes(P{n})" for n in range(people // 5)]
    return "\n".join(lines)


@dataclass(frozen=True)
class Sentence:
    dep: list[str]
    pos: list[str]
    # By predicate:
    voice: dict[int, str]
    candidates: dict[int, list[int]]

    @staticmethod
    def draw(generator: random.Random) -> "Sentence":
        predicates = generator.sample(range(TOKEN_COUNT), PREDICATE_COUNT)
        return Sentence(
            [f"D{generator.randrange(10)}" for _ in range(TOKEN_COUNT)],
            [f"P{generator.randrange(8)}" for _ in range(TOKEN_COUNT)],
            {p: generator.choice(["Act", "Pas"]) for p in predicates},
            {p: generator.sample([a for a in range(TOKEN_COUNT) if a != p], CANDIDATE_COUNT) for p in predicates},
        )

    def format_evidence(self, pairs: bool) -> str:
        links = [(p, a) for p, candidates in self.candidates.items() for a in candidates]
        if pairs:
            lines = [f"sib(T{p}_T{a},T{p}_T{b})" for p, a in links for b in self.candidates[p] if a != b]
            for p, a in links:
                x = f"T{p}_T{a}"
                lines += [f"dep({x},{self.dep[a]})", f"pos({x},{self.pos[a]})", f"voice({x},{self.voice[p]})"]
                if a < p:
                    lines.append(f"left({x})")
            return "\n".join(lines)
        lines = [f"dep(T{a},{self.dep[a]})\npos(T{a},{self.pos[a]})" for a in range(TOKEN_COUNT)]
        lines += [f"voice(T{p},{voice})" for p, voice in self.voice.items()] + [f"core({role})" for role in CORE]
        lines += [f"cand(T{p},T{a})" for p, a in links] + [f"left(T{p},T{a})" for p, a in links if a < p]
        return "\n".join(lines)


class RoleProblem:
    """Weighted clauses over 3 predicates with 8 candidates each and 40 roles, and a core role at most once.

    It has two encodings. The natural one has a variable for every predicate and token. The other has one for each
    pair of predicate and candidate, which suits pracmln best.
    """

    def __init__(self, seed: int = 0) -> None:
        self.generator = generator = random.Random(seed)
        self.clauses: list[tuple[float, dict[str, str], str]] = [(1.0, {}, "None")]
        for n in range(CLAUSE_COUNT):
            dep = f"D{generator.randrange(10)}"
            voice = generator.choice(["Act", "Pas"])
            body = [{"dep": dep}, {"dep": dep, "voice": voice}, {"dep": dep, "left": ""}, {"pos": f"P{n % 8}"}][n % 4]
            role = generator.choice(CORE if generator.random() < 0.8 else ROLES[1:])
            self.clauses.append((round(generator.uniform(0.2, 3), 3), body, role))

    def draw_sentences(self, count: int) -> list[Sentence]:
        return [Sentence.draw(self.generator) for _ in range(count)]

    def format_program(self, pairs: bool) -> str:
        lines = [f"rl={{{','.join(ROLES)}}}"]
        if pairs:
            lines += ["dep(pr,rel)", "pos(pr,tag)", "voice(pr,vc)", "left(pr)", "sib(pr,pr)", "role(pr,rl!)"]
            for weight, body, role in self.clauses:
                atoms = [f"{name}(?x{',' + value if value else ''})" for name, value in body.items()]
                lines.append(f"{weight} {' ^ '.join([*atoms, f'role(?x,{role})'])}")
            return "\n".join(lines + [f"!sib(?x,?y) v !role(?x,{role}) v !role(?y,{role})." for role in CORE])
        lines += ["dep(tok,rel)", "pos(tok,tag)", "voice(prd,vc)", "core(rl)", "cand(prd,tok)", "left(prd,tok)"]
        lines.append("role(prd,tok,rl!)")
        forms = {"dep": "dep(?a,{})", "pos": "pos(?a,{})", "voice": "voice(?p,{})", "left": "left(?p,?a)"}
        for weight, body, role in self.clauses:
            atoms = ["cand(?p,?a)", *(forms[name].format(value) for name, value in body.items())]
            lines.append(f"{weight} {' ^ '.join(atoms)} => role(?p,?a,{role})")
        return "\n".join([*lines, "core(?r) ^ role(?p,?a,?r) ^ ?a =/= ?b => !role(?p,?b,?r)."])

    def compute_score(self, sentence: Sentence, atoms: dict[str, float]) -> float:
        """The weight of a world in either encoding, computed independently of any engine."""
        true = {atom.replace("_", ",") for atom, value in atoms.items() if value == 1}
        total = 0.0
        for p, candidates in sentence.candidates.items():
            roles = [next(role for role in ROLES if f"role(T{p},T{a},{role})" in true) for a in candidates]
            if any(roles.count(role) > 1 for role in CORE):
                return float("-inf")
            for a, chosen in zip(candidates, roles, strict=True):
                facts = {"dep": sentence.dep[a], "pos": sentence.pos[a], "voice": sentence.voice[p]}
                facts |= {"left": ""} if a < p else {}
                total += sum(w for w, body, role in self.clauses if role == chosen and body.items() <= facts.items())
        return total
