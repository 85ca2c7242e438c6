"""Cox's model with Breslow's ties: an event's x minus that of each other row still at risk.

One event leads each event time. Comparing it with the rows up to the next leader, and with that
leader, implies all the other comparisons.
"""

import numpy as np

from separability.errors import InputError
from separability.evidence.formula.variables import level_name
from separability.families.regression.base import Regression
from separability.features.formula import Frame
from separability.points import Indices
from separability.support.text import counted, quoted


class Cox(Regression):
    """Tied events are equalities. So is an event with a count above 1, against itself."""

    name = "cox"
    has_intercept = False
    ranking = ("event", "a row still at risk")

    def __init__(self, frame: Frame) -> None:
        time, event = (variable.node for variable in frame.formula.outcomes)
        tops, bottom = frame.numbers(event)
        if (faults := (tops != 0) & (tops != bottom)).any():
            row = int(faults.argmax())
            value = level_name(tops[row], bottom)
            raise InputError(
                f"the event {quoted(event.text)} is {value:.20} in {frame.place(row)}; give 1 for "
                f"an event and 0 for censoring, or a test such as Surv({time.text}, "
                f"{event.text} == {value:.20})"
            )
        super().__init__(frame)
        self.is_event, self.times = tops != 0, frame.numbers(time).ranked()[1]
        self.strata = frame.cells(list(filter(None, [frame.formula.stratum])))
        order = np.lexsort((~self.is_event, self.times, self.strata))
        is_new = np.diff(self.times[order], prepend=-1) != 0
        is_new |= np.diff(self.strata[order], prepend=-1) != 0
        leads = is_new & self.is_event[order]
        latest = np.maximum.accumulate(np.where(leads, np.arange(len(order)), -1))[:-1]
        follows = (latest >= 0) & (self.strata[order[latest]] == self.strata[order[1:]])
        repeated = np.flatnonzero(self.is_event & (frame.counts > 1))
        owners = np.append(order[latest][follows], repeated)
        others = np.append(order[1:][follows], repeated)
        if not len(owners):
            raise InputError("no event has another row at risk; give rows with events")
        self._compare(owners, others)
        is_tied = self.times[owners] == self.times[others]
        self.equalities = np.flatnonzero(is_tied & self.is_event[others])

    def observations(self, signed_rows: Indices) -> Indices:
        """A strict comparison passes on to every earlier event of its stratum."""
        leaders, last = self.owners[signed_rows], np.full(self.strata.max() + 1, -1)
        np.maximum.at(last, self.strata[leaders], self.times[leaders])
        return np.flatnonzero(self.is_event & (self.times <= last[self.strata]))

    def comparisons(self, signed_rows: Indices) -> list[str]:
        events = counted(int(self.is_event.sum()), "event")
        return [f"{len(self.observations(signed_rows)):,} of {events} against a row still at risk"]
