"""Tests examples/kv_server with real clients on loopback: kv_server.py SERVER [unittest options]."""

import http.client
import json
import os
import random
import socket
import subprocess
import sys
import unittest
from urllib.parse import quote

PROGRAM = sys.argv.pop(1)
ON_WINDROW = not PROGRAM.endswith("boehm")
SEED = int(os.environ.get("WINDROW_TEST_SEED", "1").replace("random", str(os.getpid())))
TIMEOUT = 120


class ServerCase(unittest.TestCase):
    def start(self, *arguments, options="verify,stress=50"):
        server = subprocess.Popen(
            [PROGRAM, "--port", "0", *arguments],
            env=os.environ | {"WINDROW_OPTIONS": options},
            stdout=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(self.stop, server)
        self.url = server.stdout.readline().split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])
        self.client = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)
        self.addCleanup(self.client.close)

    def stop(self, server):
        with server:
            server.terminate()
            self.assertEqual(server.wait(TIMEOUT), 0)

    def ask(self, method, path, body=None):
        self.client.request(method, path, body)
        response = self.client.getresponse()
        return response.status, response.read()

    def stats(self):
        return json.loads(self.ask("GET", "/stats")[1])

    def connect(self):
        connection = socket.create_connection(("127.0.0.1", self.port), TIMEOUT)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.addCleanup(connection.close)
        return connection

    def exchange(self, *pieces):
        """Sends the pieces, ends the stream, and returns all that comes back."""
        connection = self.connect()
        for piece in pieces:
            connection.sendall(piece)
        connection.shutdown(socket.SHUT_WR)
        with connection.makefile("rb") as stream:
            return stream.read()


class Store(ServerCase):
    def check_against_a_dict(self, options):
        self.start(options=options)
        rng, model = random.Random(SEED), {}
        for _ in range(600):
            key = bytes(rng.choices(b"\0a/\xff", k=rng.randint(1, 3)))
            path = "/keys/" + quote(key, safe="")
            method = rng.choice(["GET", "PUT", "PUT", "DELETE"])
            found = 200 if key in model else 404
            if method == "PUT":
                model[key] = rng.randbytes(rng.choice([0, 1, 100, 40000]))
                self.assertEqual(self.ask(method, path, model[key])[0], min(found, 201))
            elif method == "GET":
                self.assertEqual(self.ask(method, path), (found, model.get(key, b"")))
            else:
                self.assertEqual(self.ask(method, path)[0], found)
                model.pop(key, None)
        stats = self.stats()
        self.assertEqual(stats["keys"], len(model))
        self.assertEqual(stats["value_bytes"], sum(map(len, model.values())))

    def test_it_agrees_with_a_dict_under_every_collector(self):
        for collector in ("generational", "mark-sweep", "copying", "none")[: 4 if ON_WINDROW else 1]:
            with self.subTest(collector, seed=SEED):
                self.check_against_a_dict(f"collector={collector},verify,stress=7")

    def test_replaced_values_are_reclaimed(self):
        self.start("--fill", "10", "--fill-size", "3", options="")
        self.assertEqual(self.ask("GET", "/keys/9"), (200, b"xxx"))
        for _ in range(200):
            self.ask("PUT", "/keys/9", bytes(1 << 20))
        self.assertLess(self.stats()["heap_bytes"], 100 << 20)

    @unittest.skipUnless(ON_WINDROW, "needs limit=")
    def test_a_full_heap_refuses_a_value_and_recovers(self):
        self.start(options="limit=8M")
        statuses = [self.ask("PUT", f"/keys/{i}", bytes(1 << 20))[0] for i in range(10)]
        self.assertEqual((statuses[0], statuses[-1]), (201, 507))
        self.assertEqual(self.ask("GET", "/keys/0"), (200, bytes(1 << 20)))
        for i in range(10):
            self.ask("DELETE", f"/keys/{i}")
        self.assertEqual(self.ask("PUT", "/keys/again", bytes(1 << 20))[0], 201)


class Protocol(ServerCase):
    def setUp(self):
        self.start()

    def curl(self, *arguments, body=None):
        command = ["curl", "--silent", "--fail", "--noproxy", "*", *arguments, self.url + "/keys/a"]
        return subprocess.run(command, input=body, stdout=subprocess.PIPE, check=True).stdout

    def test_curl_stores_and_fetches_a_large_value(self):
        value = random.Random(SEED).randbytes(3 << 20)
        self.curl("-X", "PUT", "-H", "Expect: 100-continue", "--data-binary", "@-", body=value)
        self.assertEqual(self.curl(), value)
        self.assertIn(b"Content-Length: %d\r\n" % len(value), self.curl("--head"))

    def test_a_request_may_come_a_byte_at_a_time_with_bare_line_feeds(self):
        text = b"\nPUT /keys/k?x=1 HTTP/1.1\ncontent-LENGTH:\t3 \n\nhayGET /keys/%6B HTTP/1.0\n\n"
        answer = self.exchange(*(bytes([byte]) for byte in text))
        self.assertRegex(answer, rb"(?s)^HTTP/1.1 201 .*HTTP/1.1 200 .*close.*\r\n\r\nhay$")

    def test_a_slow_reader_gets_the_value_that_it_asked_for(self):
        old = random.Random(SEED).randbytes(8 << 20)
        self.ask("PUT", "/keys/k", old)
        slow = self.connect()
        slow.sendall(b"GET /keys/k HTTP/1.1\r\nConnection: close\r\n\r\n")
        with slow.makefile("rb") as stream:
            stream.readline()
            for _ in range(60):
                self.ask("PUT", "/keys/k", bytes(len(old) // 16))
            self.assertTrue(stream.read().endswith(old))

    def test_pipelined_requests_are_answered_in_order(self):
        for key in "ab":
            self.ask("PUT", f"/keys/{key}", key.encode() * 100000)
        answer = self.exchange(b"GET /keys/a HTTP/1.1\r\n\r\nGET /keys/b HTTP/1.1\r\n\r\n" * 150)
        self.assertEqual(bytes(part[-1] for part in answer.split(b"HTTP/1.1 200")[1:]), b"ab" * 150)

    def test_an_unfinished_put_stores_nothing(self):
        self.assertEqual(self.exchange(b"PUT /keys/k HTTP/1.1\r\nContent-Length: 9\r\n\r\nhay"), b"")
        self.assertEqual(self.ask("GET", "/keys/k")[0], 404)

    def test_bad_requests_get_their_status(self):
        put = b"PUT /keys/k HTTP/1.1\r\n"
        for head, status in [
            (b"nonsense", 400),
            (b"GET keys HTTP/1.1", 400),
            (b"GET /keys/%4 HTTP/1.1", 400),
            (b"GET /other HTTP/1.1", 404),
            (b"GET /keys/ HTTP/1.1", 404),
            (b"POST /keys/k HTTP/1.1", 405),
            (b"DELETE /stats HTTP/1.1", 405),
            (b"GET /keys/" + b"k" * 2000 + b" HTTP/1.1", 414),
            (put + b"no colon", 400),
            (put + b"Content-Length : 1", 400),
            (put + b"Content-Length: -1", 400),
            (put + b"Content-Length: 0\r\nContent-Length: 1", 400),
            (put + b"Content-Length: " + b"9" * 30, 413),
            (put + b"Transfer-Encoding: chunked", 411),
            (put + b"Padding: " + b"x" * 100000, 431),
        ]:
            with self.subTest(head[:60]):
                self.assertEqual(self.exchange(head + b"\r\n\r\n")[:12], b"HTTP/1.1 %d" % status)
        self.assertEqual(self.stats()["keys"], 0)

    def test_bad_arguments_and_a_busy_port_are_reported(self):
        for arguments, message in [
            (["--port", "70000"], "--port needs a number"),
            (["stray"], "usage"),
            (["--port", str(self.port)], "address already in use"),
        ]:
            done = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, check=False)
            self.assertIn(done.returncode, (1, 2))
            self.assertIn(message, done.stderr)


if __name__ == "__main__":
    unittest.main()
