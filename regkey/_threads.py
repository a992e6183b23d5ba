from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def share_out(work: Callable[[int], None], jobs: Iterable[int], threads: int) -> None:
    """Do every job, on this thread and up to `threads - 1` more. A failure stops them all.

    Each thread helps itself. With `Executor.map`, this one would wake after every job and compete
    with the others for the GIL and a core.
    """
    waiting = deque(jobs)

    def drain() -> None:
        try:
            while True:
                try:
                    job = waiting.popleft()
                except IndexError:
                    return
                work(job)
        finally:
            waiting.clear()

    with ThreadPoolExecutor(threads, "regkey") as pool:
        others = [pool.submit(drain) for _ in range(min(threads, len(waiting)) - 1)]
        drain()
    for other in others:
        other.result()
