"""An accuracy floor that needs no shared corpus. The sentences are invented and model-labelled."""

import json
import re

import pytest
from sentences import write_file

# A span is written [text|role], and the predicate [text|V].
SENTENCES = {
    "es": [
        "[El ministro|arg0-agt] [firmó|V] [el acuerdo|arg1-pat] [en Madrid|argM-loc].",
        "[Los vecinos|arg0-agt] [pintaron|V] [la fachada|arg1-pat] [el lunes|argM-tmp].",
        "[La empresa|arg0-agt] [entregó|V] [los documentos|arg1-pat] [al juez|arg2-ben].",
        "[El puente|arg1-tem] [es|V] [muy estrecho|arg2-atr].",
        "[El tren|arg1-tem] [llegó|V] [a Sevilla|arg4-des] [ayer|argM-tmp].",
    ],
    "ca": [
        "[El conseller|arg0-agt] va [signar|V] [el conveni|arg1-pat] [a Girona|argM-loc].",
        "[Els veïns|arg0-agt] van [pintar|V] [la façana|arg1-pat] [ahir|argM-tmp].",
        "[La companyia|arg0-agt] va [lliurar|V] [els documents|arg1-pat] [al jutge|arg2-ben].",
        "[El pont|arg1-tem] [és|V] [molt estret|arg2-atr].",
    ],
    "it": [
        "[Maria|Buyer] ha [comprato|V] [una bicicletta|Goods].",
        "[Il bambino|Ingestor] [mangia|V] [una mela|Ingestibles].",
        "[Il cacciatore|Killer] ha [ucciso|V] [il lupo|Victim].",
        "[Luca|Seller] ha [venduto|V] [la casa|Goods] [a Paolo|Buyer].",
    ],
}
SPAN = re.compile(r"\[([^|]+)\|([^]]+)\]")
MIN_F1 = 70


def format_record(annotated):
    spans = {role: text for text, role in SPAN.findall(annotated)}
    frame = {"predicate": {"text": spans.pop("V")}, "frame": None}
    frame["arguments"] = [{"role": role, "text": text} for role, text in spans.items()]
    return json.dumps({"text": SPAN.sub(r"\1", annotated), "frames": [frame]})


@pytest.mark.parametrize("code", SENTENCES)
def test_shipped_model_reaches_the_floor(output, code):
    corpus = write_file("gold.jsonl", "\n".join(map(format_record, SENTENCES[code])))
    assert json.loads(output("evaluate", corpus, "--lang", code, "--format", "json"))["span"]["F1"] >= MIN_F1
