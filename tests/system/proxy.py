"""A TCP port in front of a private Redis, which can lose the replies to chosen calls."""
import contextlib
import select
import socket
import socketserver
import threading


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.socket(socket.AF_UNIX) as redis, contextlib.suppress(ConnectionError):
            redis.connect(self.server.redis_socket)
            fault = None
            while True:
                source = select.select([self.request, redis], [], [])[0][0]
                data = source.recv(65536)
                if not data or (source is redis and fault == "close"):
                    return
                if source is self.request:
                    fault = self.server.fault_for(data)
                    redis.sendall(data)
                elif not fault:
                    self.request.sendall(data)


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, redis_socket):
        super().__init__(("127.0.0.1", 0), Relay)
        self.redis_socket, self.port = redis_socket, self.server_address[1]
        self.word, self.faults = b"", []
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def lose(self, word, *faults):
        """Redis runs the next calls with this word. Then comes a "close" or "silence" for each."""
        self.word, self.faults = word.encode(), list(faults)

    def fault_for(self, data):
        return self.faults.pop(0) if self.faults and self.word in data else None
