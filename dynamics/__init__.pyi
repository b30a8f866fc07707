from .monitors.alarms import HollywoodAlarm as HollywoodAlarm, TieAlarm as TieAlarm
from .monitors.anomalies import AnomalyAlarm as AnomalyAlarm
from .monitors.estimates import (
    Density as Density,
    HollywoodEstimates as HollywoodEstimates,
    TieRates as TieRates,
)
from .monitors.monitor import Monitor as Monitor
from .processes import (
    Bursts as Bursts,
    Cycle as Cycle,
    Poisson as Poisson,
    Profile as Profile,
    Varying as Varying,
)
from .scenarios.runs import follow as follow, prepare as prepare, resume as resume, run as run
from .scenarios.scenario import Scenario as Scenario
from .session import Session as Session
from .sinks.files import FileSink as FileSink, JsonLines as JsonLines
from .sinks.memory import Memory as Memory
from .sinks.sink import Sink as Sink
from .sinks.store import StoreSink as StoreSink
from .status import SessionStatus as SessionStatus
from .stored import sessions as sessions, watch as watch
