"""Marks regions in the way that its first argument names."""

import os
import sys
import threading
import time

import flip


def spin(seconds):
    end = time.thread_time() + seconds
    while (left := end - time.thread_time()) > 0:  # Seldom, for the reason that common.h gives.
        earliest = time.monotonic() + left
        while time.monotonic() < earliest:
            pass


def nested():
    for _ in range(3):
        with flip.phase("step"):
            with flip.region("</script> größe"):
                spin(0.02)
            try:
                with flip.region("fails"):
                    raise KeyError
            except KeyError:
                print("caught")
    with flip.region("not text \udc80"):
        pass


def recursive():
    def descend(levels):
        with flip.region("level"):
            if levels > 1:
                descend(levels - 1)

    @flip.region("fibonacci")
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    with flip.region("outer"):
        descend(300)
        print(fibonacci(10), fibonacci.__name__)


def parallel():
    @flip.region("work")
    def work():
        spin(0.01)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    with flip.region("parent"):
        for thread in threads:
            thread.join()
        if (child := os.fork()) == 0:
            work()
            os._exit(0)
        print(os.waitpid(child, 0)[1])


def controlled():
    flip.stop()
    states = [flip.is_recording()]
    with flip.region("unseen"):
        pass
    flip.start()
    with flip.region("seen"):
        states.append(flip.is_recording())
    flip.snapshot()
    print(states, flush=True)
    os.kill(os.getpid(), 9)


class SlowNumber:
    def __index__(self):
        spin(0.05)
        return 1000


def extended():
    with flip.region("before"):
        import extension
    with flip.region("native"):
        print(extension.work(SlowNumber()))


globals()[sys.argv[1]]()
assert not {"pandas", "flip._native"} & set(sys.modules)
