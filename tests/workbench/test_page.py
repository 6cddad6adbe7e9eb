"""The workbench and the report in headless Chromium. No test depends on an error of the model."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from sentences import SALE, TINY, parse_records, write_file

RULE = '20 dep(p, a, OBJ) => assign(p, a, "argM-ins")'
UNFIRED_RULE = '4 dep(p, a, OBL) ^ prep(a, "sin{}") => assign(p, a, "argM-mnr")'
SALE_AT_MARKET = "Ana vendió su coche en el mercado."
STALE = re.compile("stale")


def wait_until_idle(page):
    expect(page.locator("body")).to_have_attribute("data-busy", "false")


def find_word(page, text):
    return page.locator(".words .word:visible").get_by_text(text, exact=True)


def find_chip(page, text):
    return page.locator(".sentence .chip:visible", has_text=text)


def set_text(page, text):
    page.fill("#text", text)
    wait_until_idle(page)


def open_document(page, text, name="a.txt"):
    page.click("#annotate-tab")
    page.set_input_files("#documents", {"name": name, "mimeType": "text/plain", "buffer": text.encode()})
    expect(page.locator("#annotated-sentence .words")).to_be_visible()
    wait_until_idle(page)


def choose_option(page, key, query):
    page.keyboard.press(key)
    page.keyboard.type(query)
    page.keyboard.press("Enter")


def read_saved_frames():
    return [frame for record in parse_records(Path("corpus.jsonl").read_text("utf-8")) for frame in record["frames"]]


def test_editing_explaining_and_saving_a_rule(page, find_low_contrast):
    set_text(page, f"😀 {SALE}\n\nLuis vio <img src=x onerror=alert(1)> ayer.")
    expect(page.locator("#labelled-text")).to_contain_text("onerror")
    assert page.locator("img").count() == 0
    page.fill("#rules", RULE)
    expect(find_chip(page, "su coche")).to_contain_text("argM-ins")
    find_chip(page, "su coche").click()
    expect(page.locator("#explanation")).to_contain_text("Decided by mine.mln:1")
    wait_until_idle(page)
    assert find_low_contrast(page) == []
    find_word(page, "vendió").click()
    expect(page.locator("#explanation summary")).to_contain_text(["Predicate", "Frame", "Polarity", "Modality"])

    page.dblclick("#save")
    expect(page.locator("#status")).to_have_text("Saved")
    assert Path("mine.mln").read_text() == RULE
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator(".conflict")).to_have_count(0)


def test_saving_right_after_an_edit_scores_that_edit(page):
    page.fill("#rules", RULE)
    expect(page.locator("#score")).to_contain_text("broken")
    page.fill("#rules", "// nothing")
    page.keyboard.press("Control+s")
    expect(page.locator("#status")).to_have_text("Saved")
    wait_until_idle(page)
    expect(page.locator("#score")).not_to_contain_text("broken")


def test_rule_error_dims_the_labels_and_typing_still_works(page):
    page.fill("#rules", RULE)
    wait_until_idle(page)
    page.fill("#rules", RULE.replace("OBJ", "OBJJ"))
    expect(page.locator("#problems")).to_contain_text("did you mean OBJ")
    expect(page.locator(".invalid")).to_have_text("OBJJ")
    set_text(page, SALE)
    expect(find_chip(page, "su coche")).to_contain_text("argM-ins")
    expect(page.locator("#rules-invalid")).to_be_visible()
    for name in ("#labelled-text", "#score"):
        expect(page.locator(name)).to_have_class(STALE)
    page.fill("#rules", "")
    expect(page.locator("#labelled-text")).not_to_have_class(STALE)


def test_file_changed_on_disk_can_be_reloaded_or_overwritten(page):
    write_file("mine.mln", RULE)
    expect(page.locator("#status")).to_have_text("Changed on disk")
    set_text(page, SALE)
    expect(find_chip(page, "su coche")).not_to_contain_text("argM-ins")
    page.get_by_role("button", name="Reload").click()
    expect(page.locator("#rules")).to_have_value(RULE)
    expect(find_chip(page, "su coche")).to_contain_text("argM-ins")

    page.fill("#rules", "// mine")
    path = write_file("mine.mln", "// theirs")
    page.keyboard.press("Control+s")
    expect(page.locator(".conflict")).to_be_visible()
    assert path.read_text() == "// theirs"
    page.get_by_role("button", name="Overwrite").click()
    expect(page.locator("#status")).to_have_text("Saved")
    assert path.read_text() == "// mine"


def test_edit_of_a_shipped_file_is_marked_until_reverted(page):
    page.select_option("#files", "rules/es/corrections.mln")
    page.fill("#rules", RULE)
    page.select_option("#files", "mine.mln")
    expect(page.locator(".shipped-edit")).to_contain_text("rules/es/corrections.mln")
    expect(page.locator("#files")).to_contain_text("● rules/es/corrections.mln")
    expect(page.locator("#score")).to_contain_text("broken")
    page.get_by_role("button", name="Revert").click()
    expect(page.locator("#score")).not_to_contain_text("broken")
    expect(page.locator(".shipped-edit")).to_have_count(0)


def test_new_address_after_a_restart_keeps_the_drafts(blank_page, service, start_server):
    page = blank_page
    with start_server(service) as server:
        page.goto(server.url)
        expect(page.locator("#score")).to_contain_text("F1")
        set_text(page, SALE)
    page.fill("#rules", RULE)
    expect(page.locator("#notice")).to_contain_text("has stopped")
    with start_server(service, server.port, "second-key") as restarted:
        page.goto(restarted.url)
        expect(find_chip(page, "su coche")).to_contain_text("argM-ins")
        expect(page.locator("#notice")).to_be_hidden()
        # A page that was first opened with the old key.
        page.fill("#rules", "")
        page.goto("about:blank")
        page.goto(server.url)
        expect(page.locator("#notice")).to_contain_text("whole address")
        page.goto(restarted.url)
        expect(page.locator("#score")).to_contain_text("F1")


def test_baseline_is_named_and_shows_the_damage_of_a_saved_rule(blank_page, server):
    page = blank_page
    write_file("mine.mln", RULE)
    page.goto(server.url)
    expect(page.locator("#score")).to_contain_text("broken")
    expect(page.locator("#baseline option:checked")).to_have_text("the shipped rules")
    page.select_option("#baseline", "saved")
    expect(page.locator("#score")).not_to_contain_text("broken")


def test_every_change_is_listed_and_opens_in_place(page, find_low_contrast):
    context = "Según contaron ayer por la tarde todos los vecinos del barrio viejo"
    predicate = {"predicate": {"text": "vendió"}, "frame": None, "arguments": [{"role": "arg1", "text": "su coche"}]}
    lines = (json.dumps({"text": f"{context} {number}, {SALE}", "frames": [predicate]}) for number in range(2, 62))
    write_file("corpus.jsonl", "\n".join(lines))
    text = page.input_value("#text")
    page.fill("#rules", RULE)
    page.locator("#score").get_by_role("button", name="broken").click()
    changes = page.locator(".change")
    expect(changes).to_have_count(50)
    excerpt = changes.first.inner_text().split()
    assert excerpt[0] == "…"
    assert excerpt[1] in context.split()
    page.get_by_role("button", name="Show more").click()
    changes.nth(55).click()
    scroll_top = page.locator("#changes-panel").evaluate("panel => panel.scrollTop")
    expect(page.locator("#explanation h2")).to_contain_text("coche: argM-ins")
    expect(page.locator("#change-sentence")).to_be_visible()
    expect(changes.nth(55)).to_be_focused()
    assert page.locator("#changes-panel").evaluate("panel => panel.scrollTop") == scroll_top > 0
    assert page.input_value("#text") == text
    wait_until_idle(page)
    assert find_low_contrast(page) == []


def test_unlabelled_phrase_answers_why_not_and_gets_a_rule(page):
    page.fill("#rules", "20 dep(p, a, OBL) => assign(p, a, None)")
    set_text(page, SALE_AT_MARKET)
    find_word(page, "el").click()
    expect(page.locator("#explanation h2")).to_contain_text("mercado: no role")
    find_word(page, ".").click()
    expect(page.locator("#explanation")).to_contain_text("not a candidate")
    page.fill("#rules", "")
    find_word(page, "mercado").click()
    wait_until_idle(page)
    page.select_option("#why-not", "argM-cau")
    expect(page.locator("#weight-needed")).to_have_text(re.compile(r"A rule needs a weight of [\d.]+ or more"))
    page.get_by_role("button", name="Offer a rule").click()
    page.get_by_role("button", name="Add to mine.mln").first.click()
    expect(find_chip(page, "en el mercado")).to_contain_text("argM-cau")


def test_narrow_window_shows_the_explanation_and_keeps_the_focus(page):
    page.set_viewport_size({"width": 860, "height": 600})
    set_text(page, SALE)
    find_word(page, "Ana").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#explanation h2")).to_contain_text("coche")
    expect(page.locator("#explanation h2")).to_be_in_viewport()
    expect(find_word(page, "coche")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("#explanation")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") <= 860


def test_saved_errors_do_not_stop_the_start_and_unfired_rules_are_folded(
    blank_page, output, build_service, start_server
):
    page = blank_page
    output("rules", "init", "copy")
    meta_rules = Path("copy/meta.mln").read_text("utf-8")
    write_file("copy/meta.mln", f"{meta_rules}\n1 oops(")
    write_file("mine.mln", RULE.replace("OBJ", "OBJJ"))
    with start_server(build_service("--lang", "es", "--rules-dir", "copy", "--rules", "mine.mln")) as server:
        page.goto(server.url)
        expect(page.locator("#problems")).to_contain_text("mine.mln:1")
        page.fill("#rules", "\n".join(map(UNFIRED_RULE.format, range(3))))
        expect(page.locator("#problems")).to_contain_text("copy/meta.mln")
        page.locator("#problems button").first.click()
        page.fill("#rules", meta_rules)
        set_text(page, SALE)
        find_word(page, "coche").click()
        expect(page.locator("#unfired summary")).to_have_text("3 rules of yours did not fire")
        expect(page.locator("#unfired li").first).to_be_hidden()


def test_annotating_with_the_keyboard(page, find_low_contrast):
    open_document(page, SALE_AT_MARKET)
    find_word(page, "vendió").focus()
    page.keyboard.press("ArrowRight")
    choose_option(page, "r", "arg2-ins")
    expect(page.locator(".offer").first).to_contain_text(re.compile(r'"arg2-ins".*fixes \d+breaks \d+'))
    page.keyboard.press(".")
    expect(find_chip(page, "arg2-ins").locator(".phrase")).to_have_text("coche")
    page.keyboard.press("Control+z")
    expect(find_chip(page, "arg2-ins").locator(".phrase")).to_have_text("su coche")
    page.keyboard.press("Control+Shift+z")
    choose_option(page, "f", "D31")
    expect(page.locator(".offer").first).to_contain_text("frame(p, D31)")
    page.keyboard.press("n")
    choose_option(page, "m", "conditional")
    wait_until_idle(page)
    assert find_low_contrast(page) == []
    page.keyboard.press("a")
    expect(page.locator("#score")).to_contain_text("on 11 sentences")
    expect(page.locator("#changes table")).to_contain_text(re.compile("polarity0.0.*modality0.0"))
    (frame,) = read_saved_frames()
    assert (frame["frame"], frame["negated"], frame["modality"]) == ("D31", True, "conditional")
    assert ("arg2-ins", "coche") in [(argument["role"], argument["text"]) for argument in frame["arguments"]]


def test_annotating_with_the_mouse(page):
    def click_command(name):
        page.locator("#toolbar").get_by_role("button", name=name, exact=True).click()

    open_document(page, SALE_AT_MARKET)
    find_word(page, "Ana").click()
    click_command("Remove")
    expect(find_chip(page, "Ana")).to_have_count(0)
    find_word(page, "coche").click()
    find_word(page, "mercado").click(modifiers=["Shift"])
    expect(page.locator("#annotation-message")).to_contain_text("overlap")
    find_word(page, "el").drag_to(find_word(page, "mercado"))
    expect(find_chip(page, "mercado").locator(".phrase")).to_have_text("el mercado")
    find_word(page, "coche").click()
    click_command("Predicate")
    expect(page.locator(".offer").first).to_contain_text("=> predicate(p)")
    find_word(page, "su").click()
    click_command("Role")
    page.locator("#picker").get_by_role("button", name="arg0-agt").click()
    click_command("Accept")
    expect(page.locator("#progress-text")).to_contain_text("1 of 1 accepted")
    phrases = [[argument["text"] for argument in frame["arguments"]] for frame in read_saved_frames()]
    assert phrases == [["su coche", "el mercado"], ["su"]]

    page.locator("#accepted button").click()
    find_word(page, "vendió").click()
    click_command("Predicate")
    click_command("Accept")
    expect(page.locator("#annotation")).to_be_hidden()
    assert [frame["predicate"]["text"] for frame in read_saved_frames()] == ["coche"]


def test_queue_is_ordered_by_confidence_and_an_acceptance_can_be_undone(page):
    open_document(page, f"{SALE} Luis compró pan ayer en la plaza. El niño duerme. Llegó con un abrigo.")
    confidences = [float(text) for text in page.locator("#pending small").all_inner_texts()]
    assert len(confidences) == 4
    assert confidences == sorted(confidences)
    first_text = page.locator("#pending button").first.evaluate("button => button.lastChild.data")
    page.get_by_role("button", name="Accept", exact=True).dblclick()
    expect(page.locator("#score")).to_contain_text("on 11 sentences")
    assert [record["text"] for record in parse_records(Path("corpus.jsonl").read_text("utf-8"))] == [first_text]
    page.keyboard.press("Control+z")
    expect(page.locator("#score")).to_contain_text("on 10 sentences")
    expect(page.locator(".queue-item[aria-current=true]")).to_contain_text(first_text)
    assert Path("corpus.jsonl").read_text() == ""

    page.set_input_files("#documents", {"name": "b.txt", "mimeType": "text/plain", "buffer": SALE.encode("cp1252")})
    expect(page.locator("#notice")).to_contain_text("b.txt is not UTF-8")


@pytest.fixture
def report_page(blank_page, output):
    corpus = write_file("c.xml", TINY.read_text(encoding="utf-8").replace('wd="su"', 'wd="&lt;img src=x&gt;"'))
    rules = write_file("r.mln", f'{RULE}\n20 lemma(p, "vender") => frame(p, D31)')
    output("evaluate", corpus, "--lang", "es", "--rules", rules, "--format", "html", "-o", "r.html")
    blank_page.goto(Path("r.html").resolve().as_uri())
    return blank_page


def test_report_sorts_roles_and_leads_to_their_errors(report_page, find_low_contrast):
    page = report_page
    assert page.locator("svg").count() == 2
    expect(page.locator("body")).to_contain_text("<img src=x>")
    assert page.locator("img").count() == 0
    numbers = page.locator(".sentence p small").all_inner_texts()
    assert len(numbers) == len(set(numbers)) > 5
    assert numbers != sorted(numbers, key=int)
    expect(page.locator(".error", has_text="D31").first).to_contain_text(re.compile(r"[A-C]\d\d.*D31"))
    assert find_low_contrast(page) == []

    table = page.locator("#headline-role-table")
    expect(table.locator("tr", has_text="argM-ins").locator("td").nth(2)).to_have_text("-")
    table.get_by_role("button", name="gold").click()
    counts = [int(text) for text in table.locator("td:last-child").all_inner_texts()]
    assert counts == sorted(counts) != sorted(counts, reverse=True)
    table.get_by_role("button", name="argM-ins").click()
    errors = page.locator(".error:visible")
    expect(errors.first).to_be_in_viewport()
    assert all("argM-ins" in text for text in errors.all_inner_texts())
    assert errors.count() < page.locator(".error").count()
