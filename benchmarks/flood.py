"""Floods a site on real servers over loopback: prints the tables of docs/floods.md, and draws
docs/flood.svg. Name some rows to run only those. All of them take about twelve minutes for a seed.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import flood_chart
import scenes
from flooding import Http1, Http2, fresh_address, send
from proofs import PASS, solve
from scenes import START, Scene, Site
from servers import ROOT, Gunicorn, Nginx, Server, free_port, program
from uwsgi_server import uwsgi

SIDE_BY_SIDE = 6  # runs that need little CPU
UNIX = "unix", "namespace"
LIMIT_REQ = "limit_req_zone $binary_remote_addr zone=clients:10m rate=120r/m;"
ROTATE = """
math.randomseed(os.time()) -- or each run has the same addresses, and some have been let in
request = function()
  local client = string.format("11.%d.%d.%d", math.random(255), math.random(255), math.random(255))
  return wrk.format("GET", "/search", {["X-Forwarded-For"] = client, ["Accept"] = "text/html"})
end
done = function(total) print(total.errors.status / total.duration * 1e6) end
"""


class Row(NamedTuple):
    title: str
    traffic: object
    site: Site = Site()
    options: tuple = ()  # more of gunicorn's
    nginx: str = ""  # "unix", "namespace" or "limit_req"
    kinds: int = 12


def crawl(times):
    return partial(scenes.crawl, times=times)


def one_path(target, method="GET"):
    return partial(scenes.one_path, target=target, method=method)


THREADS, GEVENT, PASSES = Site(threads=8), Site(server="gevent"), Site(passes=True)
MIXED, MIXED_GEVENT = Site(1, 8, cpu=0.03), Site(1, server="gevent", cpu=0.03)
H2C = "--http-protocols", "h2,h1", "--http2-cleartext", "prior-knowledge"
H2C += "--forwarded-allow-ips", "*"
STEADY = partial(scenes.steady, strangers=0.5)
BLIND = {"h2c", "blind"}  # no wait can be read, so they count from a second later
FLOODS = {
    **{f"crawl-{n}": Row(f"A crawl of the same pages, {n}x", crawl(n)) for n in (1.2, 2, 5, 20)},
    "home": Row("The home page", one_path("/")),
    "login": Row("The login's POST", one_path("/login", "POST")),
    "graphql": Row("One GraphQL path", one_path("/graphql", "POST")),
    "kinds": Row("50 kinds of path", crawl(5), kinds=50),
    "random": Row("Random paths, 20x", scenes.random_paths),
    "varying": Row("One kind of page, whose time is lognormal", scenes.varying_crawl, kinds=1),
    "cached": Row("One kind of page, with cache misses of 1.5 s", scenes.cached_crawl),
    "address": Row("One address, 20x", scenes.one_address),
    "known": Row("40 addresses that were here in calm", scenes.known_addresses),
    "passes": Row("50 solved passes", scenes.solved_passes, PASSES),
    "tickets": Row("A few shared tickets", scenes.shared_tickets),
    "patient": Row("A crawl that follows the waiting page", scenes.patient_crawl),
    "patient-passes": Row("The same, and newcomers solve", scenes.patient_crawl, PASSES),
    "queries": Row("A search gets 3 s queries", scenes.slow_queries),
    "upstream": Row("One page's upstream slows to 3 s", scenes.slow_upstream),
    "bursts": Row("600 at once, once a minute", scenes.bursts),
    "crowd": Row("People alone, 2x, who come at once", scenes.crowd),
    "people": Row("People alone, 2x, who come over 20 s", scenes.people),
    "webhook": Row("A crawl, and a 700 ms webhook", scenes.webhook),
    "pool": Row("A pool of 4 behind 4 x 8 threads", crawl(5), Site(threads=8, pool=4)),
    "pool-gevent": Row("A pool of 4 behind gevent", crawl(5), Site(server="gevent", pool=4)),
    "pool-queries": Row(
        "A search gets 3 s queries, behind a pool of 4",
        partial(scenes.lasting, traffic=scenes.slow_queries),
        Site(threads=8, pool=4),
    ),
    "threads": Row("`--threads 8`", crawl(5), THREADS),
    "unix": Row("nginx, unix socket, 20x", crawl(20), nginx="unix"),
    "waitress": Row("waitress", crawl(5), Site(1, 4, "waitress")),
    "uwsgi": Row("uWSGI", crawl(5), Site(server="uwsgi")),
    "granian": Row("granian, 1 x 4 threads", crawl(5), Site(1, 4, "granian")),
    "granian-workers": Row("granian, 4 x 1 thread", crawl(5), Site(server="granian")),
    "granian-calm": Row("The same, with no flood", crawl(0.001), Site(server="granian")),
    "backlog": Row("`--backlog 8`", crawl(5), options=("--backlog", 8)),
    "h2c": Row("h2c, 4 x 2 threads", crawl(5), Site(threads=2), H2C),
    "namespace": Row(
        "nginx in another namespace, 4 x 2 threads", crawl(5), Site(threads=2), nginx="namespace"
    ),
    "a2wsgi": Row("a2wsgi in gunicorn's asgi worker", crawl(5), Site(1, 4, "asgi")),
    "blind": Row("Sockets that tell nothing", crawl(5), Site(sees="nothing")),
    "search": Row(
        "A flooded search, 20x; strangers read a 5 ms page", scenes.flooded_search, PASSES
    ),
    "search-cpu": Row(
        "The same, CPU, `--threads 8`",
        scenes.flooded_search,
        Site(threads=8, burns=True, passes=True),
    ),
    "mixed": Row("Pages also burn 30 ms, 1 x 8 threads", crawl(5), MIXED),
    "mixed-gevent": Row("The same, gevent", crawl(5), MIXED_GEVENT),
    "cpu": Row("CPU, `--threads 8`, 20x", crawl(20), Site(threads=8, burns=True)),
    "cpu-gevent": Row("CPU, gevent, 20x", crawl(20), Site(server="gevent", burns=True)),
}
CALM = {
    "steady": Row("A minute at 80% of capacity", STEADY),
    "cheap": Row("The same, where most requests take 2 ms", scenes.with_cheap_requests),
    "mixed-calm": Row("At 80%, where pages also burn 30 ms, 1 x 8 threads", STEADY, MIXED),
    "mixed-gevent-calm": Row("The same, gevent", STEADY, MIXED_GEVENT),
    "misses": Row("A minute at 50%, with cache misses of 1.5 s", scenes.cache_misses),
    "warm-up": Row("A warm-up of 5 s", scenes.warm_up),
    "stall": Row("A stall of 2 s", scenes.stall),
    "assets": Row("A page of 300 assets", scenes.assets),
    "thumbnails": Row("60 thumbnails", scenes.thumbnails),
    "burst": Row("A burst that clears within 3 s", scenes.short_burst),
    "streams": Row("Event streams on most threads", scenes.streams, Site(1, 8)),
    "programs": Row("A few programs, back to back", scenes.programs),
    "upstream-gevent": Row("A slow upstream under gevent", scenes.slow_upstream, GEVENT),
    "after": Row("70% of capacity, from 10 s after a flood", scenes.after_a_flood),
}


def new_server(folder, row):
    site, port = row.site, free_port()
    env = {"WSGI_GUARD_DIR": folder}
    if site.server in ("gunicorn", "gevent", "asgi"):
        kind = ["--threads", site.threads] if site.server == "gunicorn" else ["-k", site.server]
        settings = {"workers": site.processes, "unix": row.nginx in UNIX, "hook": False}
        server = Gunicorn(folder, None, *kind, *row.options, env=env, **settings)
        server.command[:0] = [program("unshare"), "-rn"] * (row.nginx == "namespace")
        return server
    if site.server == "uwsgi":
        options = "--processes", site.processes, "--listen", 1024, "--master", "--lazy-apps"
        return Server(uwsgi(port, *options), port, folder, env=env)
    options = {
        "waitress": f"--listen=127.0.0.1:{port} --threads={site.threads}",
        "granian": f"--interface wsgi --port {port} --workers {site.processes} "
        f"--blocking-threads {site.threads}",
    }[site.server]
    command = [sys.executable, "-m", site.server, *options.split(), "app:application"]
    return Server(command, port, folder, env=env)


@contextlib.contextmanager
def serving(app, row):
    """Serve an expression of flood_site's."""
    source = f"import sys; sys.path.append({str(ROOT / 'benchmarks')!r})\n"
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        (folder / "app.py").write_text(f"{source}from flood_site import *\napplication = {app}")
        server = new_server(folder, row)
        stack.callback(server.stop, 9)
        server.start().wait_for_log("app is ready", row.site.processes)
        if row.nginx:
            target = f"unix:{server.address}" if row.nginx in UNIX else f"127.0.0.1:{server.port}"
            block = "limit_req zone=clients burst=120 nodelay;" * (row.nginx == "limit_req")
            block += "proxy_set_header X-Forwarded-For $remote_addr;"
            block += f"location / {{ proxy_pass http://{target}; }}"
            server = Nginx(folder, block, http=LIMIT_REQ)
            stack.callback(server.stop)
            server.start()
        yield server


def guarded(row):
    site = row.site
    work = "burn" if site.burns else f"pool({site.pool})" if site.pool else "stalling"
    work = f"mixed({site.cpu})" if site.cpu else work
    trusted = "unix" if row.nginx in UNIX else None
    app = f"guarded({work}, {site.passes}, {site.sees == 'nothing'}, trusted_proxies={trusted!r})"
    return f"as_asgi({app}, {site.threads})" if site.server == "asgi" else app


def buy_pass(server):
    source = fresh_address()
    challenge = server.fetch("/v1/pow/challenge", source=source).json["challenge"]
    reply = server.fetch(PASS, "POST", source=source, headers=solve(challenge, PASS, "POST"))
    return dict([reply.headers["Set-Cookie"].partition(";")[0].split("=", 1)])


def play(row, seed, app=None):
    with serving(app or guarded(row), row) as server:
        scene = Scene(row.site, seed, kinds=row.kinds)
        scene.buy_pass = partial(buy_pass, server)
        row.traffic(scene)
        (server.folder / "stall").write_text(json.dumps([time.time() + at for at in scene.stall]))
        send(server.port, scene.scripts, scene.end + 8, Http2 if row.options == H2C else Http1)
    return scene


def measure(name, seed):
    """Return the figures of one run."""
    scene = play((FLOODS | CALM)[name], seed)
    scene.measured_from += name in BLIND
    return {
        "refused": scene.refused(),
        "visitors": scene.share_served(),
        "entered": scene.share_entered(),
        "newcomers": scene.share_served("newcomers"),
        "capacity": scene.capacity_used(),
        "longest": scene.longest_wait() if name == "bursts" else 0,
        "pairs in order": scene.share_in_order() if name in ("crowd", "people") else (0, 0),
        "searches with a pass": scene.share_served("holders"),
        "webhooks within 1.5 s": scene.share_served("webhooks", 1.5),
    }


def line(name, runs):
    """Return a row of one of the two tables."""

    def total(figure):
        good, count = map(sum, zip(*[run[figure] for run in runs], strict=True))
        return f"{good:,} of {count:,}" if count else ""

    if name in CALM:
        return f"| {CALM[name].title} | {total('refused')} |"
    others = "pairs in order", "searches with a pass", "webhooks within 1.5 s"
    notes = [f"{total(figure)} {figure}" for figure in others if total(figure)]
    if longest := max(run["longest"] for run in runs):
        notes.append(f"longest wait {longest:.1f} s")
    capacity = statistics.mean(run["capacity"] for run in runs)
    cells = *map(total, ["visitors", "entered", "newcomers"]), f"{capacity:.0%}", ", ".join(notes)
    return f"| {FLOODS[name].title} | {' | '.join(cells)} |"


def tables(names, seeds):
    rows = {name: row for name, row in (FLOODS | CALM).items() if name in names}
    alone = [n for n, row in rows.items() if row.site.burns or row.site.cpu or row.options == H2C]
    with ProcessPoolExecutor(SIDE_BY_SIDE) as pool:
        others = [name for name in rows if name not in alone]
        runs = {name: pool.map(partial(measure, name), seeds) for name in others}
    runs |= {name: map(partial(measure, name), seeds) for name in alone}
    lines = {name: line(name, list(runs[name])) for name in rows}
    for heading, table in [
        ("Flood | Earlier visitors | Newcomers in | Their next pages | Capacity | Also", FLOODS),
        ("Traffic | Refused", CALM),
    ]:
        if shown := [lines[name] for name in table if name in lines]:
            print(f"\n| {heading} |", "|---" + "|--:" * heading.count("|") + "|", *shown, sep="\n")


def refusals():
    def rate(app):
        with serving(app, Row("", None)) as server:
            script = server.folder / "rotate.lua"
            script.write_text(ROTATE)
            command = [program("wrk"), "-t1", "-c1000", "-s", script, server.url]
            subprocess.check_output([*command, "-d2s"])  # until the overload has begun
            return float(subprocess.check_output([*command, "-d8s"], text=True).split()[-1])

    apps = "guarded(trusted_proxies='127.0.0.1')", "constant_503()"
    ours, constant = map(statistics.median, zip(*[map(rate, apps) for _ in range(3)], strict=True))
    print(f"\n{ours:,.0f} waiting pages a second: {ours / constant:.0%} of a constant 503's rate.")


def chart_run(app, nginx):
    visits = play(Row("", crawl(5), nginx=nginx), 1, app).visits["visitors"]
    return [visit for visit in visits if visit.at < scenes.END]


def chart():
    names = "No guard", "Flask-Limiter", "nginx limit_req", "wsgi_guard"
    apps = "site()", "flask_limited()", "site()", "guarded()"
    with ProcessPoolExecutor(len(apps)) as pool:
        runs = dict(zip(names, pool.map(chart_run, apps, ["", "", "limit_req", ""]), strict=True))
    title = "How long visitors wait for a page, while fresh addresses crawl the same pages"
    svg = flood_chart.draw(title, runs, (START, scenes.END), scenes.END)
    (ROOT / "docs/flood.svg").write_text(svg)


def main():
    parts = {part.__name__: part for part in (refusals, chart)}
    known = [*FLOODS, *CALM, *parts]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=" ".join(known))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="a run for each")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(known):
        parser.error(f"there is no row {min(unknown)}: choose from {' '.join(known)}")
    names = options.rows or known
    tables(names, options.seeds)
    for name in filter(parts.__contains__, names):
        parts[name]()


if __name__ == "__main__":
    main()
