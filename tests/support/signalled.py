"""`SIGNAL MOMENT ARGUMENTS...` runs the command line, and signals it at that moment.

The disk changes only when a file is begun or takes its name, so those are the moments.
"""

import os
import signal
import sys
from itertools import count

from rewardsmith.cli.app import main


def is_moment(event, arguments):
    begins = event == "open" and arguments[1] == "w"
    return (begins or event == "os.rename") and str(arguments[0]).endswith(".partial")


def arm(name, moment):
    moments = count(1)

    def hook(event, arguments):
        if is_moment(event, arguments) and next(moments) == moment:
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if name == "SIGINT" else os.kill)(os.getpid(), signal.Signals[name])

    sys.addaudithook(hook)


if __name__ == "__main__":
    arm(sys.argv[1], int(sys.argv[2]))
    main(sys.argv[3:])
