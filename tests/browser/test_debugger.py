"""From a token to what wrote it, and from the caret to its tokens."""

from playwright.sync_api import expect

from tests.browser.driver import choose, expect_alert, rerun
from tests.support import SMOL
from tokviz.ui.shell import links

MACROS = """\
{%- macro turn(role, text) -%}
<|im_start|>{{ role }}
{{ text }}<|im_end|>
{% endmacro -%}
{%- for message in messages -%}
{{ turn(message.role, message.content) }}
{%- endfor -%}
{%- if add_generation_prompt -%}
<|im_start|>assistant
{% endif -%}"""
ONE_LINE = (
    "{% for message in messages %}{% if message.role == 'user' %}{{ 'Question:' }}{% else %}"
    "{{ 'Answer:' }}{% endif %}{{ ' ' + message.content + eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}{{ 'Answer:' }}{% endif %}"
)


def debugger(visit, template):
    link = links.encode({"chat_template_edited": template, "chat_view": "template"})
    page = visit(f"chat_templates?tokenizer={SMOL}&share={link}", None, wait_for=".tokviz-layer")
    return page, page.get_by_role("textbox", name="Template", exact=True)


def expect_marked(page, mark, text):
    """A mark has a part for each colour."""
    page.wait_for_function(
        """([mark, text]) => text ===
          [...document.querySelectorAll(`.tokviz-layer .${mark}`)]
            .map(part => part.textContent).join("")""",
        arg=[mark, text],
    )


def prompt(page):
    return page.locator(".pane.text").first


def test_both_directions_through_a_macro(visit):
    page, editor = debugger(visit, MACROS)
    prompt(page).locator(".token", has_text="six").click()
    expect_marked(page, "wrote", "text")
    expect_marked(page, "called", "turn(message.role, message.content)")
    expect(page.locator(".tokviz-inputs .used")).to_have_text("2 assistant At six in the morning.")
    expect_marked(page, "unreached", "<|im_start|>assistant")

    editor.press("Control+Home")
    page.keyboard.press("ArrowDown")
    written = ["<|im_start|>", "user", "\n", "<|im_start|>", "ass", "istant", "\n"]
    expect(prompt(page).locator(".written")).to_have_text(written)
    expect_marked(page, "wrote", "")

    with rerun(page):
        page.keyboard.type("{{ 1 + }}")
    expect(page.locator(".tokviz-layer .error")).to_have_attribute("data-line", "2")
    expect_alert(page, "line 2")
    for _ in "{{ 1 + }}":
        page.keyboard.press("Control+z")
    expect(editor).to_have_value(MACROS)
    expect(page.locator(".tokviz-layer .error")).to_have_count(0)


def test_both_directions_on_one_line_by_keyboard_and_its_layout(visit):
    page, editor = debugger(visit, ONE_LINE)
    prompt(page).press("ArrowRight")
    expect_marked(page, "wrote", "'Question:'")

    editor.press("Control+Home")
    for _ in range(ONE_LINE.index("Answer")):
        page.keyboard.press("ArrowRight")
    expect(prompt(page).locator(".written")).to_have_text(["Answer", ":"])

    before = prompt(page).text_content()
    choose(page, "Lay out", "button")
    expect(page.locator(".tokviz-layer .row")).to_have_count(11)
    assert prompt(page).text_content() == before


def test_a_finding_goes_to_its_line_and_a_new_message_gets_the_caret(visit):
    page = visit("chat_templates", SMOL)
    with rerun(page):
        page.get_by_role("button", name="Add a message").click()
    expect(page.get_by_role("textbox", name="Message 3")).to_be_focused()
    page.get_by_role("button", name="Go to line 2").click()
    expect(page.get_by_role("textbox", name="Template", exact=True)).to_be_focused()
    expect(prompt(page).locator(".written", has_text="helpful")).to_have_count(1)


def test_the_tokens_follow_each_key_in_the_template_and_keep_their_shading(visit):
    page, editor = debugger(visit, ONE_LINE)
    six = prompt(page).locator(".token", has_text="six")
    shaded = six.get_attribute("class")
    editor.press("Control+End")
    page.evaluate("() => { [later, setTimeout] = [setTimeout, () => 0] }")  # no pause ends
    page.keyboard.type(" tide")
    expect(prompt(page).locator(".tone-none")).to_have_text([" tide"])
    expect(six).to_have_attribute("class", shaded)
    expect(page.locator(".legend.stale")).to_have_count(1)
    page.evaluate("() => { setTimeout = later }")
    page.keyboard.type("s")
    expect(page.locator(".legend.stale, .tone-none")).to_have_count(0)
