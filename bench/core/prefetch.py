"""Work a little ahead of a consumer, in threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made")


def prefetched(function: Callable[[Item], Made], items: Iterable[Item], ahead: int = 3) -> Iterator[Made]:
    """Like `map`. Unlike an executor's own, it holds only `ahead` results, however many items there are."""
    pending: deque[Future[Made]] = deque()
    with ThreadPoolExecutor(ahead) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
