"""Stopping a simulator call that exceeds the time budget."""

import faulthandler
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..core.errors import BudgetError
from ..simulation.call_timer import CallTimer
from .budget import Budget

MIN_TIMEOUT_SECONDS = 20.0  # a first call can include compilation
_POLL_SECONDS = 0.5
_STDERR = 2


class SimulatorTimeout(BaseException):
    """Not an `Exception`, so that a simulator's own `except Exception` cannot catch it."""


@contextmanager
def enforce_timeout(timer: CallTimer, budget: Budget) -> Iterator[None]:
    """Raise `BudgetError` from a call that is overdue once the budget's minutes have passed.

    A signal interrupts the call, which needs the main thread of a POSIX process. Elsewhere, and
    with no time budget, the overdue call is only reported.
    """
    signal_number = getattr(signal, "SIGURG", None)  # ignored by default, and rarely used
    can_interrupt = signal_number and threading.current_thread() is threading.main_thread()
    thread_id, stop_event = threading.get_ident(), threading.Event()

    def get_timeout() -> float:
        return max(MIN_TIMEOUT_SECONDS, 3 * timer.max_seconds)

    def format_message() -> str:
        return f"a call of the simulator has not returned after {timer.elapsed_seconds:.0f} seconds"

    def raise_if_overdue(*_: object) -> None:
        if timer.elapsed_seconds > get_timeout():
            raise SimulatorTimeout(
                f"{format_message()}, and the budget of minutes={budget.minutes:g} is exhausted; "
                "limit its iteration count and return NaN on failure, or increase `minutes`"
            )

    def poll_timer() -> None:
        was_overdue = False
        while not stop_event.wait(_POLL_SECONDS):
            # Compiled code that holds the GIL blocks this thread, but not faulthandler's.
            remaining_seconds = 60 * (budget.minutes or 0) - budget.elapsed_seconds
            faulthandler.dump_traceback_later(
                max(remaining_seconds, 3 * get_timeout()), file=_STDERR
            )
            is_overdue = timer.elapsed_seconds > get_timeout()
            if is_overdue and not was_overdue:
                print(f"fmcore: {format_message()}", file=sys.stderr, flush=True)
            if is_overdue and budget.elapsed_fraction >= 1 and can_interrupt:
                signal.pthread_kill(thread_id, signal.SIGURG)
            was_overdue = is_overdue
        faulthandler.cancel_dump_traceback_later()

    previous_handler = signal.signal(signal.SIGURG, raise_if_overdue) if can_interrupt else None
    (thread := threading.Thread(target=poll_timer, daemon=True)).start()
    try:
        yield
    except SimulatorTimeout as error:
        raise BudgetError(str(error)) from error
    finally:
        stop_event.set()
        thread.join()
        if can_interrupt:
            signal.signal(signal.SIGURG, previous_handler or signal.SIG_DFL)
