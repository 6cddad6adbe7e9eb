"""The main flow in stock Firefox, which Playwright cannot drive."""

import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait
from sentences import SALE, parse_records, write_file

TIMEOUT_SECONDS = 60


@pytest.fixture
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program or not (geckodriver := shutil.which("geckodriver")):
        pytest.skip("Firefox or geckodriver is not installed")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(geckodriver)) as driver:
        yield driver


def wait_for_element(driver, selector, text=""):
    def find_element(_):
        is_idle = driver.find_element(By.TAG_NAME, "body").get_attribute("data-busy") == "false"
        elements = driver.find_elements(By.CSS_SELECTOR, selector) if is_idle else []
        return next((element for element in elements if text in element.text), None)

    wait = WebDriverWait(driver, TIMEOUT_SECONDS, 0.1, [StaleElementReferenceException])
    return wait.until(find_element, f"no {selector} with the text {text!r}")


def test_raw_text_to_a_corpus_and_a_saved_rule(firefox, server):
    firefox.get(server.url)
    wait_for_element(firefox, "#score", "on 10 sentences")
    wait_for_element(firefox, "#annotate-tab").click()
    wait_for_element(firefox, "#documents").send_keys(str(write_file("a.txt", SALE).resolve()))
    wait_for_element(firefox, "#annotated-sentence .word", "coche").click()
    webdriver.ActionChains(firefox).send_keys("r", "arg2-ins", Keys.ENTER).perform()
    wait_for_element(firefox, ".offer button", "Add to mine.mln").click()
    wait_for_element(firefox, "#toolbar button", "Accept").click()
    wait_for_element(firefox, "#score", "on 11 sentences")
    wait_for_element(firefox, "#score button", "1 fixed").click()
    wait_for_element(firefox, ".change", "arg2-ins").click()
    wait_for_element(firefox, "#explanation", "Decided by mine.mln:2")
    wait_for_element(firefox, "#save").click()
    wait_for_element(firefox, "#status", "Saved")

    assert 'assign(p, a, "arg2-ins")' in Path("mine.mln").read_text(encoding="utf-8")
    (record,) = parse_records(Path("corpus.jsonl").read_text(encoding="utf-8"))
    assert record["frames"][0]["arguments"][1]["role"] == "arg2-ins"
