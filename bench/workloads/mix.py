"""Calls, objects, containers, text and big numbers. Usage: python3 mix.py ROUNDS"""

import heapq
import json
import re
import sys
from collections import Counter


class Body:
    def __init__(self, position: float) -> None:
        self.position = position
        self.speed = 0.0

    def step(self, centre: float) -> None:
        self.speed += (centre - self.position) * 0.01
        self.position += self.speed


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def one_round(seed: int) -> tuple[object, ...]:
    bodies = [Body(seed + i * i % 17) for i in range(50)]
    for _ in range(200):
        centre = sum(body.position for body in bodies) / len(bodies)
        for body in bodies:
            body.step(centre)
    words = [f"w{(i * 7919 + seed) % 503:x}" for i in range(5000)]
    counts = Counter(re.findall(r"w\w*[a-f]", " ".join(words)))
    records = json.loads(json.dumps([{"word": word, "count": count} for word, count in counts.items()]))
    rarest = heapq.nsmallest(3, ((record["count"], record["word"]) for record in records))
    return fibonacci(20), bodies[0].position, rarest, sorted(words)[100], pow(seed + 3, 5000) % 1_000_003


for number in range(int(sys.argv[1])):
    print(one_round(number))
