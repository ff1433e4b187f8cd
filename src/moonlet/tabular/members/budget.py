"""What a member may use: time and threads."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

_SLACK = 0.1  # The share of its time that a member may fall behind before it is hurried.


@dataclass(frozen=True)
class Budget:
    """Its time counts from when it is made."""

    seconds: float = math.inf
    threads: int = 1
    on_progress: Callable[[float], None] = lambda progress: None
    """Is told the member's progress now and then. It raises if the fit was cancelled."""
    began: float = field(default_factory=time.perf_counter)

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.seconds - (time.perf_counter() - self.began))

    @property
    def least_progress(self) -> float:
        """How far a member must have come by now, to finish in time."""
        spent = (time.perf_counter() - self.began) / self.seconds
        return min(1.0, (spent - _SLACK) / (1 - _SLACK))
