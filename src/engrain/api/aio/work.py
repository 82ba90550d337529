"""`Work` for asyncio programs. Apart from `AsyncMemory`, so that the work log is imported only when it is used."""

from engrain.api.aio.twin import Twin, threaded
from engrain.api.work import Work


class AsyncWork(Twin[Work]):
    """`Work`, as `AsyncMemory.work` gives it."""

    def __init__(self, work: Work) -> None:
        self.sync = work

    handoff = threaded(Work.handoff)
    about_file = threaded(Work.about_file)
    about_command = threaded(Work.about_command)
    sessions = threaded(Work.sessions)
    log = threaded(Work.log)
    skill = threaded(Work.skill)
