"""The main program of an evaluation's worker. It takes batches from its parent, and answers with (kind, detail)."""

import sys
from multiprocessing.connection import Connection

from mj_control.evaluation import user_code
from mj_control.evaluation.running.playing import Actor
from mj_control.utils import files, subprocesses


def serve(parent: Connection) -> None:
    sys.path[:], shipment = parent.recv()
    try:
        factories = shipment.unpack()
    except Exception as error:
        parent.send(("broken", user_code.format_traceback(error)))
        return
    subprocesses.finish_importing()
    parent.send(("ready", None))

    actor = None
    while True:
        spec, seeds, wanted, starts = parent.recv()
        is_playing = False
        try:
            if actor is None or actor.spec != spec:
                actor = None  # frees the last one's weights first
                actor = Actor(spec, factories[spec.number], lambda running: parent.send(("clock", running)))
            if len(seeds) > 1 and not actor.is_batched():
                parent.send(("one at a time", None))
                continue
            is_playing = True
            for episode in actor.play(seeds, wanted, starts):
                parent.send(("episode", episode))
            parent.send(("ready", None))
        except Exception as error:
            actor = None
            if isinstance(error, files.NoRoomError):
                parent.send(("no room", error))
            elif len(seeds) > 1 and not is_playing:  # the factory has failed, and nothing says that it is batched
                parent.send(("one at a time", None))
            else:
                parent.send(("failed", user_code.format_traceback(error)))


if __name__ == "__main__":
    subprocesses.die_with_parent()
    serve(subprocesses.connection_to_parent())
