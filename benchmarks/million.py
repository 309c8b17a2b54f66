"""A million variants through the validator and the interpreter, on a Dask cluster of this machine's cores.

python benchmarks/million.py FOLDER [SUITE...] [--variants 1000000] [--minutes M] [--workers N]

After Ctrl-C, or with larger limits, the same command goes on from where it was. With --variants 0 it only reports.
"""

import argparse
import os
import subprocess
import sys

import dask
from distributed import LocalCluster

# Dask's own watching would take a share of the same cores.
QUIET = {
    "distributed.worker.profile.enabled": False,
    "distributed.worker.memory.monitor-interval": "10s",
    "distributed.scheduler.work-stealing": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("suite", nargs="*", help="by default, the built-in one")
    parser.add_argument("--variants", default="1000000")
    parser.add_argument("--minutes", help="in all, counting earlier starts")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    limits = ["--variants", options.variants, *(["--minutes", options.minutes] if options.minutes else [])]
    dask.config.set(QUIET)
    # Each of the worker's threads drives a process of its own, so one worker is enough.
    with LocalCluster(
        n_workers=1, threads_per_worker=options.workers, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        hunt = ["hunt", "--target", "interpreter", "--out", options.folder, "--scheduler", cluster.scheduler_address]
        with subprocess.Popen([sys.executable, "-m", "spirvane", *hunt, *limits, *options.suite]) as campaign:
            try:
                return campaign.wait()
            except KeyboardInterrupt:  # The campaign has had it too, and is writing its report.
                return campaign.wait()


if __name__ == "__main__":
    sys.exit(main())
