"""A link of format 1 for each page, with every field set. Never make these again."""

import base64
import json
import zlib

import pytest

from tests.app.reading import metrics, said

LINKS = {
    "tokenize": (
        "1.eNplj0EOwkAIRa9iWDceoGs3nsCFGjLtoCXizITBtNV4d0dtNcYl8OE9btBGiRfFZoQa1iuoIHexx75jI8zJtQ"
        "S16YUqUNdjYmopzx2XkozovCePFk8UvpOf3vZWKMEoWGFcozZPSqKWnUB9cJLLRuZwFMI-qp-PSDbl9Enobxminp"
        "3wlab8fV-B0WB4YCnOWzD2tLTBCuzJ3OkuwP6lhhP8Izg7JGH7G75lXlWhobmmfLHpxoV1lGkxxe4P2SN3fA"
    ),
    "compare": (
        "1.eNpVkDGPwjAMhf9K5bkDSEzdQCw3sN2GkOU25oguTSLHKBTEfyeglsKYzy_v-fkGXXDhLNgO0MDPFmpIp5Axn6"
        "wypkgdQ6Ny5hqEMkbLHaeJUIxuQDKGDWr4Zz9Pvtj-VlK8steScQ3SPlMid5YcNEdyqfxI1v85xhzETCYuqdj4Vs"
        "j30wfpydkrj_r7oS4pfSRhXJec_WpRV6vlAWa8KdiFXKk1_IHXeCxer_rpUz3hX74ovDrhuPW72bhLb8uInw3nc0"
        "02Sm3x2JEfqkhWEtwfs7KCWw"
    ),
    "detokenize": (
        "1.eNpdTrtuwzAM_BWDs4am8OS5S7fugkHQFtsQUSWBYqA8kH-vEiQt0oXAvXh3hjXHvFdcjjDB-xs4qNvcsG3FGG"
        "uhlWEy3bMDpYZFeOX6YKiUeEQKgQNa3nH6U544f-4tyThZ7zhlXa4thVehCNMnxdoTVdJXZGxZw-NJrKZSfh36DF"
        "PWb4py4rv_MjuQ0NvA-_HFDeNmdoMfX-cZbgJqbl3s12-uVN1JwfuKf-sD33D_jUZLD31EkjQYHwwuPwTga1M"
    ),
    "added_tokens": (
        "1.eNpVjrsOwjAMRX-l8twdqTMLM2wIRU5qSkSIg5MQHuLfSSRaxOjrY5_7AsOOsyj9gAE2a-ghnriocrKJVAxoCI"
        "YkmXoQLCpYMhTnBENwD4XjSKNKfCb_2_xl-1e1-EQ-VceTRTdLIGPRwXBEF-tFtH5ypArLOD9xMYkNCyH_o2e5oL"
        "NP-vLvw6KlexNh11R9h90157tGgRm4WSoV2KF21KrkaaKYLHtlOLeSq-UV6gpuFyDC-wOuZGzo"
    ),
    "chat_templates": (
        "1.eNplUMtOwzAQ_BVrzxHinAtC4gJCcKC3pLK28SY1dWzLuyFqo_w7jkgKFTd7ZuehmaAJLgxJH85QwvMTFMDHMO"
        "rxaIU0R2wISkkDFZBw1NFSQ7whGKM7azSGjJZwIv_L3GDVlFO8kJeccQnpsKREaiw6KFt0nBVsfedIjyGZzcSxJB"
        "uvF-n260Pq0dkLrffzvoDmiKI_OficU001pOCohlLVMDClGor8Wpv8wDtr6KGGeQ-r-MvSmMUvH-9vG_R3oNfArH"
        "rk00YKHjL8OBgrCpVBQcUkV5b66DAPSZlfisI0qZ6YsSOu7vd3axk1z_8kHvs8PRhqcXCLY95Ud-QpodjgdUyhj7"
        "JttRhZP5BurUen14x1rPkb7e2sNQ"
    ),
    "compare_tokenizers": (
        "1.eNpVj8FqwzAMhl8l6LRB2O457zLYYfdRjGxrsTfHMpJDmpa--5yytuQm_98vffgMjhPPYuwKA7y_QQ8aeDFLiJ"
        "WMFnQEQ5WZehBcTInkSG8JlpJWg96TN5V_KT_ILvs6N0uulGtznFjsZinkIiYYvjFp29CYx0RmYfG3I0mrxHJvyP"
        "6ZWSZM8UT__cuhh6uwRaKm0nGzfQpPsAMuoGzErpX09Qr2hYq24Q_M44wjaYfZd46lsGArbtOsxqJSipk2BaeooS"
        "GugcQ8LrWPg6eJu6d79vKjnJ_hcPkD_UGICg"
    ),
    "vocabulary": (
        "1.eNpdj7FuwzAMRH-l4Owp3Tx3KZCpa1AQtMQkQmRRJeUaTpB_j9Q2CdyRj8e74wWcRJkUhwV6eH-DDuwoM87HUB"
        "gtk2Poi07cgdKMObBjuxPKOS5I3rPHIidOz82K7S41JRVOpWacRYeWktkFitDvKVq9sJAOkXEW9XeTaEVDfih0PS"
        "bRkWI485_--tnBtzgapki64NfE2l5iWOFqz1rxByUv44vRmOM_ySkk30qD8qERWBubqy3Kj2BLJaS2_rVBq22gf3"
        "3O3Mptrjf5roBN"
    ),
}

# Format 1 stores each choice as the label that it had. These are all of them, in their order then.
TABS = {
    ("tokenize", "tokenize_tab"): [
        "Table",
        "Why these tokens",
        "Round trip",
        "Tokenizer details",
        "Python",
    ],
    ("compare", "compare_tab"): ["Differences", "Many pairs"],
    ("detokenize", "detokenize_tab"): ["Table", "Plain text", "Python"],
    ("added_tokens", "added_tab"): [
        "Each token",
        "Suggestions",
        "Token table",
        "Export",
        "The tokenizer's own",
    ],
    ("chat_templates", "chat_tab"): ["Prompt", "Tokens per message", "Python", "Audit a data set"],
    ("compare_tokenizers", "tokenizers_tab"): ["One text", "Languages and corpora"],
}
CHOICES = {
    ("tokenize", "colour_by"): ["Position", "ID", "Word"],
    ("compare", "compare_A_form"): ["Text", "IDs"],
    ("compare", "compare_B_form"): ["Text", "IDs"],
    ("added_tokens", "added_view"): ["Lines", "Table"],
    ("chat_templates", "chat_view"): ["Messages", "JSON", "Template"],
    ("chat_templates", "chat_colour_by"): ["Message", "Loss mask", "Token"],
    ("compare_tokenizers", "tokenizers_chart"): ["tokens", "lost", "chars/token", "bytes/token"],
    ("vocabulary", "vocabulary_order"): ["By ID", "Longest", "Random sample"],
}


def format_1(state):
    return "1." + base64.urlsafe_b64encode(zlib.compress(json.dumps(state).encode())).decode()


def open_tab(app):
    (index,) = (index for index, tab in enumerate(app.tabs) if tab.children)
    return index


def choices(app):
    return {each.key: each.value for each in app.get("button_group")}


def switched_on(app):
    view = {"show_white_space", "raw_pieces"}
    found = {each.key for each in app.toggle if each.value}
    assert view <= found
    return found - view


@pytest.fixture
def open_link(open_app):
    def open_link(page):
        app = open_app(page, tokenizer="demo", share=LINKS[page])
        assert not app.error
        assert "With 1 added token" in said(app.markdown)
        return app

    return open_link


def test_tokenize(open_link):
    app = open_link("tokenize")
    assert "tide.txt" in app.text_area[0].label
    assert (metrics(app)["Characters"], metrics(app)["Tokens"]) == ("6", "3")
    assert (switched_on(app), choices(app)) == ({"split_special_tokens"}, {"colour_by": "ID"})
    assert open_tab(app) == 1


def test_compare(open_link):
    app = open_link("compare")
    assert [each.value for each in app.text_area] == ["[40, 41]", "low tide"]
    assert choices(app) == {"compare_A_form": "IDs", "compare_B_form": "Text"}
    assert (switched_on(app), metrics(app)["Tokens in A"]) == ({"mid_sentence"}, "2")
    assert open_tab(app) == 1


def test_detokenize(open_link):
    app = open_link("detokenize")
    assert app.text_area("ids").value == "[[40, 41], [42]]"
    assert (app.selectbox("ids_row").value, metrics(app)["IDs"]) == ("row[1]", "1")
    assert (switched_on(app), open_tab(app)) == ({"skip_special_tokens"}, 1)


def test_added_tokens(open_link):
    app = open_link("added_tokens")
    assert (app.text_area("added_text").value, metrics(app)["Added"]) == ("a zorb, a quuxbar", "1")
    assert app.session_state["added_tokens"][0]["single_word"]
    assert (choices(app)["added_view"], app.session_state["colour_by"]) == ("Table", "ID")
    assert (switched_on(app), open_tab(app)) == ({"apply_added_tokens"}, 1)
    assert app.number_input("suggestion_count").value == 7


def test_chat_templates(open_link):
    app = open_link("chat_templates")
    assert app.text_area("chat_json").value == '[{"role": "user", "content": "Tide?"}]'
    assert choices(app) == {"chat_view": "JSON", "chat_colour_by": "Loss mask"}
    assert app.session_state["chat_template_edited"] == "{{ messages[0].content }}"
    assert app.session_state["chat_template_name"] == "default"
    assert (switched_on(app), open_tab(app)) == ({"add_generation_prompt"}, 3)


def test_compare_tokenizers(open_link):
    app = open_link("compare_tokenizers")
    assert app.multiselect("other_tokenizers").value == ["demo (tokenizer.json)"]
    assert (app.selectbox("corpus_baseline").value, open_tab(app)) == ("Polish", 1)
    app.session_state["tokenizers_tab"] = app.tabs[0].label
    assert app.run().text_area("tokenizers_text").value == "Prom"
    assert choices(app)["tokenizers_chart"] == "bytes/token"


def test_vocabulary(open_link):
    app = open_link("vocabulary")
    assert app.text_input("vocabulary_query").value == "e"
    assert [each.value for each in app.multiselect] == [["regular"], ["Latin"]]
    assert app.dataframe[0].value["id"].tolist() == [592, 1169, 563]


@pytest.mark.parametrize(("page", "key"), TABS)
def test_every_tab(open_app, page, key):
    for index, label in enumerate(TABS[page, key]):
        link = format_1({key: label, "other_tokenizers": []})
        assert open_tab(open_app(page, tokenizer="demo", share=link)) == index


@pytest.mark.parametrize(("page", "key"), CHOICES)
def test_every_choice(open_app, page, key):
    for label in CHOICES[page, key]:
        link = format_1({key: label, "other_tokenizers": []})
        assert choices(open_app(page, tokenizer="demo", share=link))[key] == label
