"""A simulation of one host: a real Guard in each process, on an injected clock.

Only the server, its sockets and the passing of time are simulated. Each request runs in a greenlet.
"""

import contextlib
import heapq
import itertools
import os
import random
import struct
from collections import deque

from calls import SECOND, SECRET, Clock, make_environ
from greenlet import getcurrent, greenlet
from proofs import buy_pass

from wsgi_guard import Guard, ProofOfWork

SLICE = 0.005  # for which a thread keeps the GIL
WAKING = 0.00005  # the CPU time that a request which is held back takes to ask again


class Semaphore:
    def __init__(self, host, places):
        self.host, self.places, self.waiting = host, places, deque()

    def __enter__(self):
        self.places -= 1
        if self.places < 0:
            self.waiting.append(getcurrent())
            self.host.loop.switch()

    def __exit__(self, *error):
        self.places += 1
        if self.waiting:
            self.host.at(self.host.now, self.waiting.popleft().switch)

    @contextlib.contextmanager
    def released(self):
        self.__exit__()
        yield
        self.__enter__()


class Connection:
    """Answers as Linux does for TCP_INFO."""

    def __init__(self, wait):
        self.wait = int(wait * 1000)

    def getsockopt(self, *option):
        return struct.pack("=16xI4xI16xI4xI88xI", 1448, 0, self.wait, self.wait, 0)


class Process:
    def __init__(self, host, name, options):
        self.host, self.cpu = host, 0
        # A greenlet runs until it waits, whereas threads take turns with the GIL.
        self.is_gevent = host.site.server == "gevent"
        self.hub = Semaphore(host, 1 if self.is_gevent and host.site.cpu else 10**6)
        self.gil = Semaphore(host, 1)
        self.guard = Guard(self.app, name=name, clock=host.clock, capacity=100, **options)
        overload = self.guard.overload
        overload.sockets, overload.sleep = self, self.hold
        overload.shedder.thread_time = self.thread_time
        overload.shedder.load.cores = 2 if host.site.burns or host.site.cpu else 64
        overload.shedder.load.greenlets = self.is_gevent

    def count(self):
        """Stand in for the system's list of sockets."""
        host, sees = self.host, self.host.site.sees
        getcurrent().cpu += round(host.site.counting * SECOND)
        if sees == "length" and host.site.threads > 1:
            return 0, 0, len(host.queues[host.processes.index(self)][0])
        if sees in ("all", "length"):
            return sum(len(queue) for queue, _ in host.queues), host.in_flight, 0
        return 0 if sees == "zeros" else -1, 0, 0

    def restore_backlogs(self):
        """A simulated backlog has no end."""

    def hold(self, seconds):
        with self.hub.released():
            self.host.sleep(seconds)
        self.cpu += round(WAKING * SECOND)

    def thread_time(self):
        return self.cpu if self.is_gevent else getattr(getcurrent(), "cpu", 0)

    def burn(self, seconds):
        step = seconds if self.is_gevent else SLICE
        while seconds > 0:
            with self.gil, self.host.cores:
                self.host.sleep(took := min(seconds, step))
            getcurrent().cpu += round(took * SECOND)
            self.cpu += round(took * SECOND)
            seconds -= step

    def app(self, environ, start_response):
        host, (stalls, goes_on) = self.host, self.host.scene.stall
        self.burn(host.site.cpu / 2)
        with self.hub.released():
            if stalls <= host.now < goes_on:
                host.sleep(goes_on - host.now)
            with host.pool:
                (self.burn if host.site.burns else host.sleep)(float(environ["HTTP_X_COST"]))
        self.burn(host.site.cpu / 2)
        start_response("200 OK", [])
        return [b"ok"]


class Host:
    """Sync workers share one queue. With threads, a request queues in a random process."""

    def __init__(self, scene, **options):
        self.scene, self.site = scene, scene.site
        self.random = random.Random(scene.random.random())
        self.clock, self.loop = Clock(), getcurrent()
        self.zero, self.now = self.clock.ns, 0.0
        self.events, self.order = [], itertools.count()
        self.cores = Semaphore(self, 2)
        self.pool = Semaphore(self, self.site.pool) if self.site.pool else contextlib.nullcontext()
        if self.site.passes:
            options["proof_of_work"] = ProofOfWork(
                SECRET, path=None, passes="100000/hour", difficulty=8, crawlers={}
            )
        name, options = os.urandom(8).hex(), {"overload": True, **options}
        self.processes = [Process(self, name, options) for _ in range(self.site.processes)]
        threads = (
            1000 if self.site.server == "gevent" and not self.site.burns else self.site.threads
        )
        if threads == 1 and self.site.server != "granian":
            self.queues = [(deque(), deque(self.processes))]
        else:
            self.queues = [(deque(), deque([process] * threads)) for process in self.processes]
        self.in_flight = 0
        scene.buy_pass = self.buy_pass

    def buy_pass(self):
        return dict([buy_pass(self.processes[0].guard)["Cookie"].split("=", 1)])

    def at(self, time, action, *arguments):
        heapq.heappush(self.events, (time, next(self.order), action, arguments))

    def sleep(self, seconds):
        self.at(self.now + seconds, getcurrent().switch)
        self.loop.switch()

    def run(self):
        for script in self.scene.scripts:
            self.resume(script)
        while self.events:
            self.now, _, action, arguments = heapq.heappop(self.events)
            self.clock.ns = self.zero + round(self.now * SECOND)
            action(*arguments)
        return self.scene

    def resume(self, script):
        if visit := next(script, None):
            self.at(max(visit.at, self.now), self.arrive, visit, script)

    def arrive(self, visit, script):
        queue, idle = self.random.choice(self.queues)
        queue.append((visit, visit.headers(), script))
        if idle:
            greenlet(self.work).switch(queue, idle, idle.popleft())

    def work(self, queue, idle, process):
        getcurrent().cpu = 0
        while queue:
            self.in_flight += 1
            job = queue.popleft()
            with process.hub:
                self.serve(process, *job)
            self.in_flight -= 1
        idle.append(process)

    def serve(self, process, visit, headers, script):
        (process.burn if self.site.burns else self.sleep)(self.site.pause)
        if self.site.delayed and self.random.random() < self.site.delayed:
            self.sleep(0.02)
        options = {"peer": visit.client.address, "headers": headers, "body": visit.body()}
        environ = make_environ(visit.target, visit.method, SERVER_SOFTWARE="a server", **options)
        if self.site.sees in ("all", "wait", "zeros"):
            environ["gunicorn.socket"] = Connection(
                (self.now - visit.at) * (self.site.sees != "zeros")
            )
        answer = []
        body = process.guard(environ, lambda *arguments: answer.extend(arguments))
        visit.page = b"".join(body)
        getattr(body, "close", list)()
        visit.answer(int(answer[0][:3]), answer[1], self.now)
        self.resume(script)
