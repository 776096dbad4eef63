"""A notebook is run for real, and its saved output is opened with scripts off."""

import nbclient
import nbformat
import pytest

import tokviz
from tests.support import ROOT

HOSTILE = "<img src=x onerror=alert(1)> $a$ </div>"
SET_UP = f"""
import tokviz
tok, text = tokviz.load("demo"), {HOSTILE!r}
chat = [dict(role="user", content=text), dict(role="assistant", content="Yes<|im_end|>")]
"""
CELLS = {
    "tokviz.tokenize(tok, text)": HOSTILE,
    "tokviz.render_chat(tok, chat)": "special-token-in-text",
    "tokviz.check_batch(tok, dict(input_ids=[[5, 6]], labels=[[-100, -100]]))": "nothing-trained",
    "tokviz.compare_texts(tok, 'a b', 'a c')": "Same IDs: no",
    "tokviz.audit_dataset(tok, [dict(messages=chat)])": "special-token-in-text",
    "tokviz.check_model('demo')": "Not checked",
    "tokviz.diff_tokenizers(tok, tokviz.add_tokens(tok, ['ferry']))": "ids-differ",
    "tokviz.tokenize(tok, ' a' * 50_000)": "48,000 more tokens, not shown",
}


@pytest.fixture(scope="module")
def outputs():
    cells = [nbformat.v4.new_code_cell(source) for source in (SET_UP, *CELLS)]
    notebook = nbformat.v4.new_notebook(cells=cells)
    nbclient.execute(notebook, cwd=ROOT)
    return [cell.outputs[-1].data for cell in notebook.cells[1:]]


def test_every_result_draws_itself_as_text(outputs, browser):
    page = browser.browser.new_page(java_script_enabled=False)
    for output, expected in zip(outputs, CELLS.values(), strict=True):
        page.set_content(output["text/html"])
        assert expected in page.inner_text("body")
        assert page.locator("body :not(div, span, b, sup)").count() == 0
        assert len(output["text/plain"]) < 300
    page.close()


def test_a_token_has_its_id_as_a_tooltip(outputs):
    first = tokviz.tokenize(tokviz.load("demo"), HOSTILE).ids[0]
    assert f'title="ID {first}"' in outputs[0]["text/html"]
