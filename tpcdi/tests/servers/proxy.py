"""Stands between the binary and the store, to note requests and to spoil them."""

import http.client
import http.server
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass

REFUSE, DROP_REPLY = "refuse", "drop the reply"


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    bytes_returned: int = 0


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, {name.lower(): value for name, value in self.headers.items()})
        self.server.requests.append(request)
        verdict = self.server.spoil(request)
        if isinstance(verdict, tuple):
            return self.answer(*verdict)
        if verdict == REFUSE:
            return self.answer(503, [], b"<Error><Code>SlowDown</Code></Error>")
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.store_port)) as store:
            store.request(self.command, self.path, body, request.headers)
            reply = store.getresponse()
            content = reply.read()
        request.bytes_returned = len(content)
        if verdict == DROP_REPLY:
            self.close_connection = True
        else:
            self.answer(reply.status, reply.getheaders(), self.server.rewrite(request, content))

    def answer(self, status, headers, content):
        self.send_response_only(status)
        headers = {name.lower(): value for name, value in headers if name.lower() != "transfer-encoding"}
        if self.command != "HEAD":
            headers["content-length"] = len(content)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else content)

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """A client may give a request up."""


@contextmanager
def proxy(store, spoil=lambda request: None, rewrite=lambda request, content: content):
    """`spoil` may change a request. It returns None, REFUSE, DROP_REPLY, or an answer's status, headers and content."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.store_port, server.spoil, server.rewrite, server.requests = store.port, spoil, rewrite, []
        server.settings = {**store.settings, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
