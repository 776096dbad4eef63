from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from tests.browser.driver import expect_figure
from tests.browser.slow_network import delayed

LINES = "<|node|>\n<|edge|>\nStavanger"


def test_typing_through_a_slow_network_keeps_the_page_and_the_edits(visit, server):
    frames = []
    with delayed(server) as url:
        page = visit("added_tokens", url=url, on_frame=lambda frame: frames.append(frame))
        tokens = page.get_by_role("textbox", name="Tokens to add")
        tokens.clear()
        page.keyboard.type(LINES, delay=130)
        expect_figure(page, "Added", "8")
        expect(tokens).to_have_value(LINES)
        expect(page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-connection-state", "CONNECTED"
        )
    # Only a reference to a cached message can miss. Whether one does is a matter of timing.
    kinds = {ForwardMsg.FromString(frame).WhichOneof("type") for frame in frames}
    assert "delta" in kinds
    assert "ref_hash" not in kinds
