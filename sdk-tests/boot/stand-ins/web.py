"""Runs in the guest, and serves www/<host>/<path> for every host, over HTTP and HTTPS.

A file `<name>.failures` has the number of requests for `<name>` that are still to fail.
Each request goes into requests.log as `<status> <host><path>`.
"""

import http.server
import json
import os
import pathlib
import posixpath
import ssl
import threading
import urllib.parse


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = self.headers["Host"] + posixpath.normpath(urllib.parse.unquote(self.path))
        file = pathlib.Path("www", url)
        content_type = "application/octet-stream"
        if file.parent.name == "manifests":  # The registry has one image, under any tag.
            file = file.with_name("latest")
            content_type = json.loads(file.read_text())["mediaType"]
        if file.is_dir():
            file /= "index"

        status = 404 if not file.exists() else 503 if self.fails(file) else 200
        with open("requests.log", "a") as log:
            print(status, url.rstrip("/"), file=log)
        body = file.read_bytes() if status == 200 else b""
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def fails(self, file):
        counter = file.with_name(file.name + ".failures")
        left = int(counter.read_text()) if counter.exists() else 0
        if left:
            counter.write_text(str(left - 1))
        return left > 0


class Server(http.server.socketserver.ThreadingTCPServer):
    allow_reuse_address = True


plain, secure = Server(("", 80), Handler), Server(("", 443), Handler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("web.pem")
secure.socket = tls.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)

# The boot goes on once the ports are open.
if os.fork() == 0:
    threading.Thread(target=plain.serve_forever).start()
    secure.serve_forever()
