"""The semcomm command without its imports' cost, which is most of a doc example's at budget=smoke.

`serve SOCKET` imports the libraries once, and forks for each `call SOCKET ARGUMENTS`, which hands
over its folder and its standard streams.
"""

import json
import os
import socket
import socketserver
import sys


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


class Command(socketserver.BaseRequestHandler):
    def handle(self):
        from semcomm.train import main

        message, streams, *_ = socket.recv_fds(self.request, 2**16, 3)
        folder, *sys.argv[1:] = json.loads(message)
        os.chdir(folder)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        try:
            main()
        except SystemExit as stop:
            sys.stdout.flush()
            self.request.sendall(json.dumps(stop.code).encode())


def serve(address):
    import matplotlib.backends.backend_pdf  # noqa: F401
    import sionna.phy  # noqa: F401

    import semcomm.cli.jobs
    import semcomm.tasks.capacity
    import semcomm.tasks.mi
    import semcomm.tasks.text  # noqa: F401

    with Server(address, Command) as server:
        print("ready", flush=True)
        server.serve_forever()


def call(address, *arguments):
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [json.dumps([os.getcwd(), *arguments]).encode()], [0, 1, 2])
        sys.exit(json.loads(server.recv(2**16) or '"the command crashed"'))


if __name__ == "__main__":
    {"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:])
