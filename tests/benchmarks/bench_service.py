"""`estimate serve` under load, beside a FastAPI endpoint that only echoes a job.

The load comes from this process, over loopback, so the two share the machine's cores. No two jobs
are alike. Every status is checked, and a sample of the answers against `wattprint.estimate`.
"""

import asyncio
import itertools
import json
import os
import random
import re
import sys
import tempfile
import time
from urllib.parse import urlsplit

import psutil

import wattprint
from tests.support.service import as_command, started

SINGLES_PER_S, BATCHED_PER_S, GROWTH_MIB = 1_000, 20_000, 10
SINGLES, BATCHES, BATCH_JOBS, ROUNDS = 4_000, 30, 1_000, 5
REGIONS = ("DE", "FR", "US-CA", "IN", "PL", "SE", "aws:eu-west-1", "gcp:us-east1")
BARE = """
import socket, fastapi, uvicorn
app = fastapi.FastAPI()
@app.post("/v1/estimate")
async def echo(job: dict) -> dict:
    return job
listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
"""


def jobs():
    draw = random.Random(0)
    for profile in itertools.cycle(("i7-8565U", "obelix96", "osmium", "Xeon-X5650")):
        wall_s = draw.uniform(1, 3600)
        counts = {"wall_s": wall_s, "cpu_s": wall_s * draw.uniform(0.2, 8)}
        if profile == "i7-8565U":
            cycles = wall_s * 3e9
            counts = {"instructions": cycles * draw.uniform(0.5, 2), "cycles": cycles}
        yield {"profile": profile, **counts, "region": draw.choice(REGIONS)}


async def post_all(url, bodies, connections):
    """The number of errors, and the last answer to each connection with what it asked."""
    address, waiting, errors = urlsplit(url), iter(bodies), 0

    async def connection():
        nonlocal errors
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for body in waiting:
            writer.write(
                b"POST /v1/estimate HTTP/1.1\r\nHost: localhost\r\n"
                b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
                % (len(body), body)
            )
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            errors += not head.startswith(b"HTTP/1.1 200")
        writer.close()
        return body, answer

    samples = await asyncio.gather(*(connection() for _ in range(connections)))
    return errors, samples


def wrong_answers(samples):
    wrong = 0
    for body, answer in samples:
        asked, got = json.loads(body), json.loads(answer)
        pairs = zip(asked, got, strict=True) if isinstance(asked, list) else [(asked, got)]
        for job, result in itertools.islice(pairs, 20):
            wrong += wattprint.estimate(**job).to_dict() != result
    return wrong


def measure(client, source, batched, *, check=True):
    """Jobs a second, the server's CPU µs a job, errors, and its MiB afterwards."""
    if batched:
        bodies = [list(itertools.islice(source, BATCH_JOBS)) for _ in range(BATCHES)]
    else:
        bodies = itertools.islice(source, SINGLES)
    bodies = [json.dumps(body).encode() for body in bodies]
    count, process = (
        len(bodies) * (BATCH_JOBS if batched else 1),
        psutil.Process(client.process.pid),
    )
    cpu_s, wall_s = sum(process.cpu_times()[:2]), time.perf_counter()
    errors, samples = asyncio.run(post_all(client.url, bodies, 2 if batched else 16))
    cpu_s, wall_s = sum(process.cpu_times()[:2]) - cpu_s, time.perf_counter() - wall_s
    errors += wrong_answers(samples) if check and not errors else 0
    return count / wall_s, 1e6 * cpu_s / count, errors, process.memory_info().rss / 2**20


def main():
    source, rounds = jobs(), []
    with tempfile.TemporaryDirectory() as home:
        os.environ["WATTPRINT_HOME"] = home
        with as_command() as service, started([sys.executable, "-c", BARE]) as bare:
            for _ in range(1 + ROUNDS):
                rounds.append(
                    {
                        "bare FastAPI": measure(bare, source, False, check=False),
                        "single": measure(service, source, False),
                        "batch": measure(service, source, True),
                    }
                )
    errors = sum(each[2] for one in rounds for each in one.values())
    medians = {name: sorted(one[name] for one in rounds[1:])[ROUNDS // 2] for name in rounds[0]}
    print(f"Median of {ROUNDS} rounds after a warm-up; batches of {BATCH_JOBS:,}")
    for name, (rate, cpu_us, *_) in medians.items():
        ratio = rate / medians["bare FastAPI"][0]
        print(f"{name:13}{rate:8,.0f} jobs/s  {ratio:5.2f} x bare  {cpu_us:5.0f} µs of CPU a job")
    memory = [one["batch"][3] for one in rounds]
    print(f"errors: {errors}; MiB after each round: {', '.join(f'{mib:.0f}' for mib in memory)}")
    targets = {
        f"{SINGLES_PER_S:,} single estimates a second": medians["single"][0] >= SINGLES_PER_S,
        f"{BATCHED_PER_S:,} a second in batches": medians["batch"][0] >= BATCHED_PER_S,
        "no errors": not errors,
        f"under {GROWTH_MIB} MiB of growth": memory[-1] - memory[1] < GROWTH_MIB,
    }
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED'}: {target}")
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
