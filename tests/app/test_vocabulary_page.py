from tests.app.reading import said


def test_the_csv_has_its_remark_and_an_empty_search_its_hint(open_app):
    app = open_app("vocabulary", tokenizer="demo")
    assert ("The JSON is exact" in said(app.caption), len(app.info)) == (True, 0)
    app.text_input("vocabulary_query").set_value("99999").run()
    assert "No token matches. The IDs run from 0 to 1,199." in said(app.info)
