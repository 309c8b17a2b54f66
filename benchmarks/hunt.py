"""The rate and peak memory of a campaign on the built-in suite, with one worker and with two.

python benchmarks/hunt.py [--variants 1000 10000]
"""

import argparse
import tempfile

from measure import SPIRVANE, launch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", type=int, nargs="+", default=[1000, 10000])
    counts = parser.parse_args().variants
    for jobs, count in [(1, counts[0]), *[(2, count) for count in counts]]:
        with tempfile.TemporaryDirectory() as folder:
            usage = launch([*SPIRVANE, "hunt", "--variants", count, "--jobs", jobs, "--out", folder])
        rate = count / usage.wall_seconds
        speed = f"{rate:.1f}/s, {usage.cpu_seconds:.1f} s of CPU"
        print(f"{count:6} variants, --jobs {jobs}: {speed}, {usage.megabytes:.0f} MB, status {usage.status}")


if __name__ == "__main__":
    main()
