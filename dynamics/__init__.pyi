from .monitors import (
    AnomalyAlarm as AnomalyAlarm,
    Density as Density,
    HollywoodAlarm as HollywoodAlarm,
    HollywoodEstimates as HollywoodEstimates,
    Monitor as Monitor,
    TieAlarm as TieAlarm,
    TieRates as TieRates,
)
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
from .sinks.files import FileSink as FileSink
from .sinks.lines import JsonLines as JsonLines
from .sinks.memory import Memory as Memory
from .sinks.sink import Sink as Sink
from .sinks.store import StoreSink as StoreSink
from .status import SessionStatus as SessionStatus
from .stored import sessions as sessions, watch as watch
