"""A SimPy process that waits for the change alarm, and then throttles the stream."""

from dynamics import HollywoodAlarm, Session
from netstore.models import Hollywood

session = Session(seed=7)
calls = session.arrivals("calls", Hollywood(alpha=0.4, theta=50), rate=100)
session.change(500, "calls", alpha=0.6)
alarm = session.monitor(HollywoodAlarm(calls))


def operator(env):
    yield alarm.fired
    print(f"Alarm at time {env.now:.0f}, with {calls.vertex_count:,} callers.")
    yield env.timeout(20)
    calls.change(rate=10)


session.env.process(operator(session.env))
print(session.run(until=1000))
print(session.network("calls"))
