"""A visitor that speaks Streamlit's protocol, since two cores cannot run twenty browsers."""

import time
from urllib.parse import urlencode

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect


class Visitor:
    def __init__(self, url, page="", **query):
        self.url, self.page, self.query = url, page, query
        address = f"{url.replace('http', 'ws')}/_stcore/stream"
        self.socket = connect(
            address,
            subprotocols=["streamlit"],
            max_size=None,
            proxy=None,
            ping_interval=None,
            max_queue=None,
        )
        self.widgets, self.values = {}, {}
        self.run()

    def receive(self):
        data = self.socket.recv(timeout=180)
        self.seen += data
        return ForwardMsg.FromString(data)

    def run(self):
        """The seconds until the page is complete. `seen` is then all that the server sent."""
        request = BackMsg()
        request.rerun_script.page_name = self.page
        request.rerun_script.query_string = urlencode(self.query)
        request.rerun_script.widget_states.widgets.extend(self.values.values())
        self.seen, self.errors, start = bytearray(), [], time.perf_counter()
        self.socket.send(request.SerializeToString())
        while True:
            message = self.receive()
            if message.new_session.initialize.session_id:
                self.session = message.new_session.initialize.session_id
            if kind := message.delta.new_element.WhichOneof("type"):
                element = getattr(message.delta.new_element, kind)
                assert kind != "exception", element.message
                if kind == "alert" and element.format == element.ERROR:
                    self.errors.append(element.body)
                if identity := getattr(element, "id", None):
                    self.widgets[identity.split("-", 2)[-1]] = identity
            if (
                message.HasField("script_finished")
                and message.script_finished != message.FINISHED_EARLY_FOR_RERUN
            ):
                return time.perf_counter() - start

    def type(self, key, text):
        self.values[key] = WidgetState(id=self.widgets[key], string_value=text)
        return self.run()

    def upload(self, key, name, content):
        request = BackMsg()
        request.file_urls_request.request_id, request.file_urls_request.session_id = (
            "1",
            self.session,
        )
        request.file_urls_request.file_names.append(name)
        self.socket.send(request.SerializeToString())
        while not (urls := self.receive().file_urls_response.file_urls):
            pass
        with requests.Session() as http:
            token = http.get(f"{self.url}/_stcore/health").cookies["_streamlit_xsrf"]
            http.put(
                self.url + urls[0].upload_url,
                files={"file": (name, content)},
                headers={"X-Xsrftoken": token},
            ).raise_for_status()
        self.values[key] = state = WidgetState(id=self.widgets[key])
        state.file_uploader_state_value.uploaded_file_info.add(
            name=name, size=len(content), file_id=urls[0].file_id, file_urls=urls[0]
        )
        self.run()
        del self.values[key]
