"""Stands between the daemon and a server, so that a test can cut the line or move the address."""
import contextlib
import socket
import threading


class Proxy:
    """Listens on `listener`, and connects each client to the Unix socket that `target` names."""

    def __init__(self, listener, target):
        self.listener, self.target = listener, target
        self.open = set()
        self.loses_commit_reply = threading.Event()  # It clears itself once that has happened.
        threading.Thread(target=self.accept, daemon=True).start()

    @classmethod
    def at(cls, path, target):
        return cls(socket.create_server(str(path), family=socket.AF_UNIX), target)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        hang_up(self.listener)
        self.listener.close()
        self.cut()

    def cut(self):
        hang_up(*self.open.copy())

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, contextlib.suppress(OSError):
            server.connect(self.target)
            self.open.add(client)
            mute = threading.Event()
            replies = threading.Thread(target=self.pass_replies, args=(server, client, mute))
            replies.start()
            self.pass_requests(client, server, mute)
            replies.join()
            self.open.discard(client)

    def pass_requests(self, client, server, mute):
        has_inserted = False
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 16):
                has_inserted = has_inserted or b"INSERT INTO `" in data
                if has_inserted and data.endswith(b"COMMIT") and self.loses_commit_reply.is_set():
                    mute.set()
                server.sendall(data)
        hang_up(client, server)

    def pass_replies(self, server, client, mute):
        with contextlib.suppress(OSError):
            while (data := server.recv(1 << 16)) and not mute.is_set():
                client.sendall(data)
        if mute.is_set():
            self.loses_commit_reply.clear()
        hang_up(client, server)


def hang_up(*connections):
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
