"""A proxy with which a test can drop connections, lose a reply or switch to another server."""
import contextlib
import select
import socket
import threading


class Proxy:
    """Connects each client to the Unix socket that `target` names. It listens at `path`, or else on
    a loopback `port`."""

    def __init__(self, target, path=None):
        self.target, self.clients = target, set()
        self.lose("")
        if path:
            self.listener = socket.create_server(str(path), family=socket.AF_UNIX)
        else:
            self.listener = socket.create_server(("127.0.0.1", 0))
            self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shut_down(self.listener)
        self.listener.close()
        self.cut()

    def cut(self):
        for client in self.clients.copy():
            shut_down(client)

    def lose(self, word, *faults):
        """Loses the replies to the next requests that contain `word`, one for each fault. The
        server still runs them. "close" closes the connection instead of replying, and "silence"
        sends nothing. "drop" closes it before the server has the request. "COMMIT" matches only on
        a connection that has inserted rows."""
        self.word, self.faults = word.encode(), list(faults)

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client):
        self.clients.add(client)
        with client, socket.socket(socket.AF_UNIX) as server, contextlib.suppress(OSError):
            server.connect(self.target)
            self.forward(client, server)
        self.clients.discard(client)

    def forward(self, client, server):
        fault, has_inserted = None, False
        for source, data in received(client, server):
            if source is server and fault == "close":
                return
            if source is client:
                has_inserted = has_inserted or b"INSERT INTO `" in data
                is_due = self.word in data and (has_inserted or self.word != b"COMMIT")
                fault = self.faults.pop(0) if self.faults and is_due else None
                if fault == "drop":
                    return
                server.sendall(data)
            elif not fault:
                client.sendall(data)


def received(client, server):
    """Yields each piece of data with the socket that it came from, until either is closed."""
    while True:
        source = select.select([client, server], [], [])[0][0]
        data = source.recv(1 << 16)
        if not data:
            return
        yield source, data


def shut_down(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
